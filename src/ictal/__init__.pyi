from . import estimators as estimators
from . import reports as reports
from .adaptation.adapt import adapt as adapt
from .datasets.reading import read_study as read_study
from .datasets.segments import load_segments as load_segments
from .datasets.study import Study as Study
from .datasets.study import Timeline as Timeline
from .detection.detect import detect as detect
from .detection.detector import Detector as Detector
from .detection.result import Detection as Detection
from .detection.results import Results as Results
from .errors import IctalError as IctalError
from .evaluation.evaluate import evaluate as evaluate
from .evaluation.score import score as score
from .evaluation.segments import evaluate_segments as evaluate_segments
from .events.event import Event as Event
from .features.extract import extract_features as extract_features
from .papers.reproductions import reproduce as reproduce
from .recordings.reading import read as read
from .recordings.recording import Recording as Recording
from .review.agreement import agreement as agreement
from .simulation.simulator import simulate as simulate
from .training.feature_table import feature_table as feature_table
from .training.segments import SegmentClassifier as SegmentClassifier
from .training.segments import train_segments as train_segments
from .training.train import train as train

__version__: str
