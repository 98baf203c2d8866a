"""Each paper's experiment, run under its own protocol and leak-free, beside what it claims."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from ictal import estimators
from ictal.errors import OptionError, TrainingError
from ictal.features.autoregressive import Method, ar_spectrum, fit_ar
from ictal.features.extract import feature_names
from ictal.files import PathLike
from ictal.models.step import Rows
from ictal.papers.cases import Cases, Predictions
from ictal.papers.datasets import THREE_STATES, Bonn, load_labelled, load_stand_in, patient_cases
from ictal.papers.explanations import WINDOW_CLASSES
from ictal.papers.results import (
    CLAIMED,
    COLUMNS,
    LEAK_FREE,
    PAPERS_PROTOCOL,
    Cell,
    LikeForLike,
    Reproduction,
    ResultTable,
    plot_bars,
    plot_points,
    plot_spectra,
    result_folder,
)
from ictal.parallel import Workers
from ictal.recipes import papers as recipes
from ictal.reports.page import Picture
from ictal.reports.segments import plot_confusion
from ictal.scoring.risk_levels import RiskScores
from ictal.training.planning import store_study

_MEASURES = ("accuracy", "sensitivity", "specificity")
_STAND_IN = (
    "Stand-in data. The paper used {}. "
    "These figures test its method on other EEG, and can neither confirm nor refute its own."
)
_CHB_MIT_HOURS = 983
_N_GENERATIONS = 512
_N_HALVINGS = 10
_SPECTRUM_ORDER = 10


def reproduce(
    name: str, data: PathLike, *, out: PathLike | None = None, seed: int = 0, workers: Workers | None = None
) -> Reproduction:
    """Measure a paper's method on the Bonn sets or on labelled recordings, and save the result in `out`."""
    papers = {
        run.__name__: run for run in (kumar2022, rajaguru2016, gaidar2020, rajendran2019, murugavel2016)
    }
    if name not in papers:
        raise OptionError(f"There is no paper {name!r}. The papers are: {', '.join(papers)}.")
    if out is not None:
        result_folder(out)
    result = papers[name](Path(data), seed, workers or Workers())
    if out is not None:
        result.save(out)
    return result


def _measure(ways: Sequence[Predictions], *measures: str) -> list[float]:
    """Return the measures, by default the accuracy alone, for one way of splitting after another."""
    return [getattr(way, measure) for way in ways for measure in measures or ["accuracy"]]


def kumar2022(data: Path, seed: int, workers: Workers) -> Reproduction:
    """Cross-validate within each patient, with shuffled windows and with whole records held out."""
    measures = ("sensitivity", "specificity", "accuracy")
    losses = {"focal loss": recipes.Kumar2022(), "log-loss": recipes.Kumar2022(gamma=0.0)}
    claims = {f"chb{number:02}": 1.0 for number in range(1, 25)}
    claims |= {"chb14": 0.9996, "chb19": 0.9997, "chb22": 0.9998, "chb24": 0.9999}
    claimed_means = (0.9998, 0.9997, 0.99995)
    study = load_labelled(data)
    problems, skipped, hours = list(study.problems), [], 0.0
    found: dict[str, dict[str, Sequence[Predictions]]] = defaultdict(dict)
    for subject in sorted({record.subject for record in study.labelled}):
        own = [record for record in study.labelled if record.subject == subject]
        try:
            with store_study(own, losses["focal loss"], workers=workers) as (stored, failures):
                problems += failures
                cases = patient_cases(stored)
            for loss, recipe in losses.items():
                stage = f"{subject}, {loss}"
                found[loss][subject] = replace(cases, recipe=recipe).both_ways(seed, workers, stage)
            hours += sum(part.duration_s for part in stored) / 3600
        except TrainingError as error:
            skipped.append(f"{subject} is left out. {error}")
    if not found:
        raise TrainingError("\n".join([*problems, *skipped]))

    means = {}
    for loss, patients in found.items():
        figures = np.ma.masked_invalid([_measure(ways, *measures) for ways in patients.values()])
        means[loss, PAPERS_PROTOCOL], means[loss, LEAK_FREE] = figures.mean(axis=0).reshape(2, -1).tolist()
    focal, stand_in = found["focal loss"], None
    if focal.keys() - claims or hours < 0.9 * _CHB_MIT_HOURS:
        stand_in = (
            f"Stand-in data. The paper used all {_CHB_MIT_HOURS} h of CHB-MIT, 0.3 % of it seizure; this is "
            f"{hours:.3g} h. Accuracy and specificity here say little about real monitoring."
        )
    claimed: dict[str, Sequence[Cell]] = {name: (1.0, 1.0, claim) for name, claim in claims.items()}
    means_table = ResultTable(
        title="Means over patients (the paper's Table 1)",
        note="The paper does not say how it split its windows, so we take its protocol to shuffle them. "
        "Leak-free folds hold out whole records of the same patient.",
        header=("loss", "figures", *measures),
        rows=[("focal loss", CLAIMED, *claimed_means), *((*key, *means[key]) for key in means)],
    )
    patients_table = ResultTable(
        title="Each patient, with the focal loss (the paper's Table 2)",
        note="chb21 is the same person as chb01, and is counted with it.",
        header=("patient", *(f"{way} {name}" for way in COLUMNS for name in measures)),
        rows=[(name, *claimed.get(name, [None] * 3), *_measure(focal[name], *measures)) for name in focal],
    )
    bars = plot_bars({name: (claims.get(name), *_measure(ways)) for name, ways in focal.items()})
    measured_on = f"{hours:.3g} h of {len(focal)} patient(s), in windows of 2 s that don't overlap."
    return Reproduction(
        paper="kumar2022",
        title="Raveendra Kumar et al. (2022): focal-loss XGBoost",
        like_for_like=LikeForLike(
            "a focal-loss model for each patient, as a mean over patients",
            claimed_means[-1],
            *(means["focal loss", way][-1] for way in COLUMNS[1:]),
        ),
        accuracy=means["focal loss", LEAK_FREE][-1],
        headline="mean over patients, focal loss, whole records held out",
        data=" ".join([measured_on, *skipped]),
        classes=WINDOW_CLASSES,
        stand_in=stand_in,
        tables={"means": means_table, "patients": patients_table},
        figures={"patients": Picture(bars, "Each patient's accuracy with the focal loss.")},
        problems=problems,
    )


def rajaguru2016(data: Path, seed: int, workers: Workers) -> Reproduction:
    """Classify epochs of 2 s. The paper takes three from each record, so Bonn's segments give three each."""
    classifiers = {
        "naive Bayes": recipes.Rajaguru2016(classifier="naive_bayes"),
        "GMM": recipes.Rajaguru2016(classifier="gmm"),
        "genetic kNN": recipes.Rajaguru2016(classifier="genetic", generations=_N_GENERATIONS),
    }
    # The paper's Table 2: each measure's name in `RiskScores`, and its value for the three classifiers.
    claims = {
        "perfect (PC)": ("perfect", (0.8048, 0.95, 0.8513)),
        "missed (MC)": ("missed", (0.1319, 0.0409, 0.0076)),
        "false alarms (FA)": ("false_alarm", (0.0631, 0.009, 0.1409)),
        "performance index": ("performance_index", (0.7526, 0.9465, 0.8134)),
        "paper's sensitivity": ("risk_sensitivity", (0.9368, 0.9805, 0.859)),
        "paper's specificity": ("risk_specificity", (0.868, 0.959, 0.9923)),
        "paper's accuracy": ("risk_accuracy", (0.9024, 0.9697, 0.9256)),
        "time delay, s": ("time_delay_s", (2.4, 2.14, 1.74)),
        "quality value": ("quality_value", (17.35, 22.5, 17.9)),
    }
    # Only three folds, since each is a full run of the genetic algorithm.
    dataset = load_stand_in(data, seed, workers, classes=THREE_STATES, epoch_s=2, most=3, n_folds=3)
    cases = dataset.cases(classifiers["GMM"])
    found = {
        name: replace(cases, recipe=classifiers[name]).both_ways(seed, workers, name) for name in classifiers
    }

    def mean_over_folds(way: Predictions, measure: str) -> float:
        return float(np.mean([getattr(RiskScores.count(*fold), measure) for fold in way.by_fold]))

    risks = {
        label: {
            name: (claim, *(mean_over_folds(way, measure) for way in found[name]))
            for name, claim in zip(found, claimed, strict=True)
        }
        for label, (measure, claimed) in claims.items()
    }
    risks_table = ResultTable(
        title="The paper's own measures (its Table 2)",
        note="The classes, in their order, stand for the paper's risk levels. It gives no split, so we take "
        "its protocol to shuffle the epochs. We average over folds, and it averages over patients. Its "
        "sensitivity is PC/(PC+FA), its specificity PC/(PC+MC), and its accuracy their mean.",
        header=("measure", "classifier", *COLUMNS),
        rows=[(label, name, *risks[label][name]) for label in risks for name in found],
        in_units=("time delay, s", "quality value"),
    )
    commonest = np.bincount(cases.classes).max() / len(cases.classes)
    usual_table = ResultTable(
        title="The usual measures",
        note="Accuracy is the paper's PC. Sensitivity and specificity are of seizure against the rest. "
        f"Always naming the commonest class has an accuracy of {100 * commonest:.1f} %.",
        header=risks_table.header,
        rows=[
            (measure, name, claim if measure == "accuracy" else None, *_measure(found[name], measure))
            for measure in _MEASURES
            for name, (claim, *_) in risks["perfect (PC)"].items()
        ],
    )
    figures = {}
    for label in ("perfect (PC)", "paper's sensitivity", "paper's specificity"):
        bars = plot_bars(risks[label], label[0].upper() + label[1:])
        figures[claims[label][0]] = Picture(bars, f"The paper's measure “{label}”, after the factorisation.")
    return Reproduction(
        paper="rajaguru2016",
        title="Rajaguru and Prabhakar (2016): variational Bayesian factorisation",
        like_for_like=LikeForLike(
            "the Gaussian mixtures, the paper's best classifier",
            risks["perfect (PC)"]["GMM"][0],
            *_measure(found["GMM"]),
        ),
        accuracy=found["GMM"][1].accuracy,
        headline="epochs classified correctly by the Gaussian mixtures",
        data=dataset.description,
        classes=dataset.classes,
        stand_in=_STAND_IN.format("private 16-channel recordings of 20 patients"),
        tables={"usual_measures": usual_table, "risk_measures": risks_table},
        figures=figures,
        problems=dataset.problems,
    )


def gaidar2020(data: Path, seed: int, workers: Workers) -> Reproduction:
    """Tell seizure epochs from others of the same site. Bonn has no pre-ictal set, so D stands for it."""
    main, recipe = "PCA ranking to five", recipes.Gaidar2020Clips
    variants = {
        main: recipe(),
        "the paper's five": recipe(selection="paper"),
        "correlation-based": recipe(selection="cfs"),
        "all 15": recipe(selection="none"),
        "the paper's five, sym5": recipe(selection="paper", wavelet="sym5"),
        "the paper's five, DWT": recipe(selection="paper", transform="dwt"),
    }
    claims = {"accuracy": 0.776, "sensitivity": 0.857, "specificity": 0.86}
    dataset = load_stand_in(data, seed, workers, classes={"between seizures (D)": "D", "seizure (E)": "E"})
    cases = {name: dataset.cases(variant) for name, variant in variants.items()}
    found = {name: cases[name].both_ways(seed, workers, name) for name in cases}
    results = ResultTable(
        title="The paper's result",
        note="The paper's protocol shuffles epochs, so one recording is in both training and test. Beside "
        "its sensitivity it gives a true-positive rate of 78 %, though those are the same measure.",
        header=("measure", *COLUMNS),
        rows=[(measure, claim, *_measure(found[main], measure)) for measure, claim in claims.items()],
    )
    variants_table = ResultTable(
        title="Selections and wavelets",
        note="Accuracy. Features are selected inside each fold. "
        "Unless a row says otherwise, the transform is stationary, with db5.",
        header=("features", PAPERS_PROTOCOL, LEAK_FREE),
        rows=[(name, *_measure(ways)) for name, ways in found.items()],
    )
    bars = plot_bars(
        {name: (claims["accuracy"] if name == main else None, *_measure(found[name])) for name in found}
    )
    selections, components = _gaidar_features(cases[main], seed)
    return Reproduction(
        paper="gaidar2020",
        title="Gaidar and Sudakov (2020): features ranked by PCA",
        like_for_like=LikeForLike(
            "an SVM on five features ranked by PCA", claims["accuracy"], *_measure(found[main])
        ),
        accuracy=found[main][1].accuracy,
        headline="epochs classified correctly from five features ranked by PCA",
        data=dataset.description,
        classes=dataset.classes,
        stand_in=_STAND_IN.format("private recordings of 15 rats, pre-ictal against ictal"),
        tables={"results": results, "variants": variants_table, "selected_features": selections},
        figures={"pca": components, "variants": Picture(bars, "Accuracy of each selection and wavelet.")},
        problems=dataset.problems,
    )


def _gaidar_features(cases: Cases, seed: int) -> tuple[ResultTable, Picture]:
    """Return which features each selection keeps, and a plot of the first three principal components."""
    judged = ~np.isnan(cases.rows[:, :, 0])
    rows, classes = cases.rows[judged].astype(np.float64), cases.classes[np.nonzero(judged)[0]]
    names = feature_names("gaidar2020")
    by_pca, by_cfs = estimators.PCARanking().fit(rows), estimators.CorrelationSelector().fit(rows, classes)
    kept = np.where([np.isin(names, recipes.PAPERS_FIVE), by_pca.support_, by_cfs.support_], "yes", "no")
    table = ResultTable(
        title="Which features are kept",
        note="Selected on all the data, for this table alone.",
        header=("feature", CLAIMED, "PCA ranking", "correlation-based"),
        rows=list(zip(names, *kept.tolist(), strict=True)),
    )
    pca = PCA(3, random_state=seed)
    scores = pca.fit_transform(StandardScaler().fit_transform(rows))
    shown = np.random.default_rng(seed).permutation(len(rows))[:1000]
    points = {name: scores[shown[classes[shown] == at]] for at, name in enumerate(cases.class_names)}
    axis_names = [f"PC{at} ({share:.0%})" for at, share in enumerate(pca.explained_variance_ratio_, start=1)]
    caption = f"{len(shown)} epochs on the first three principal components of the 15 scaled features."
    return table, Picture(plot_points(points, axis_names), caption)


def rajendran2019(data: Path, seed: int, workers: Workers) -> Reproduction:
    """Classify windows of 10 s by each classifier, and from each way of estimating the AR model."""
    main, recipe = "fuzzy multilayer SVM", recipes.Rajendran2019
    classifiers: dict[str, recipes.Classifier] = {
        main: "fuzzy_svm",
        "plain SVM": "svm",
        "cascade, Levenberg–Marquardt": "cascade_lm",
        "cascade, Bayesian": "cascade_bayesian",
        "Elman": "elman",
        "naive Bayes": "naive_bayes",
        "k-means": "kmeans",
    }
    methods: dict[str, Method] = {
        "Burg": "burg",
        "covariance": "covariance",
        "modified covariance": "modified_covariance",
        "Yule–Walker = Levinson–Durbin = LPC": "yule_walker",
    }
    dataset = load_stand_in(data, seed, workers, classes=THREE_STATES, epoch_s=recipe.window_s)
    whole, pieces = (dataset.cases(recipe(classifier=kind)) for kind in ("svm", "elman"))
    found = {}
    for name, kind in classifiers.items():
        cases = replace(pieces if kind == "elman" else whole, recipe=recipe(classifier=kind))
        found[name] = cases.both_ways(seed, workers, name)
    best = max(found, key=lambda name: found[name][1].accuracy)
    classifiers_table = ResultTable(
        title="Classifiers, on Burg's coefficients",
        note="The paper's available text has no figures, only the claim that the fuzzy SVM does best. "
        f"Leak-free, the most accurate here is: {best}. The paper gives no split, so we take its "
        "protocol to shuffle the windows.",
        header=("classifier", CLAIMED, *(f"{way} {name}" for way in COLUMNS[1:] for name in _MEASURES)),
        rows=[(name, "best" if name == main else None, *_measure(found[name], *_MEASURES)) for name in found],
    )
    by_method = {name: dataset.cases(recipe(method=methods[name], classifier="svm")) for name in methods}
    methods_table = ResultTable(
        title="Ways of estimating the AR model",
        note="Accuracy of the plain SVM, with the order chosen by AIC inside each fold. "
        "Three of the paper's six methods are one estimator.",
        header=("method", PAPERS_PROTOCOL, LEAK_FREE),
        rows=[(name, *_measure(by_method[name].both_ways(seed, workers, name))) for name in methods],
    )
    bars = plot_bars({name: (None, *_measure(ways)) for name, ways in found.items()})
    return Reproduction(
        paper="rajendran2019",
        title="Rajendran, Sridhar and Deepa (2019): AR features and a fuzzy multilayer SVM",
        like_for_like=LikeForLike("the fuzzy multilayer SVM", None, *_measure(found[main])),
        accuracy=found[main][1].accuracy,
        headline="windows classified correctly by the fuzzy multilayer SVM",
        data=dataset.description,
        classes=dataset.classes,
        stand_in=_STAND_IN.format("eight leads from the Karunya University database"),
        tables={"classifiers": classifiers_table, "ar_methods": methods_table},
        figures={
            "ar_spectrum": _median_spectra(dataset.cases(_WholeModels())),
            "classifiers": Picture(bars, "Each classifier's accuracy on Burg's coefficients."),
        },
        problems=dataset.problems,
    )


class _WholeModels(recipes.Rajendran2019):
    """Gives a lead's AR coefficients and its error variance, which together give its spectrum."""

    def extract_features(self, windows_uv: NDArray[np.float32], rate_hz: float, n_margin: int = 0) -> Rows:
        return np.dstack(fit_ar(windows_uv, _SPECTRUM_ORDER)).astype(np.float32)


def _median_spectra(cases: Cases) -> Picture:
    frequencies_hz, densities = np.linspace(0, cases.rate_hz / 2, 200), {}
    for number, name in enumerate(cases.class_names):
        models = cases.rows[cases.classes == number].reshape(-1, _SPECTRUM_ORDER + 1)
        spectra = ar_spectrum(models[:, :-1], models[:, -1], frequencies_hz, cases.rate_hz)
        densities[name] = np.median(spectra, axis=0)
    caption = f"Each class's median spectrum, from Burg models of order {_SPECTRUM_ORDER}."
    return Picture(plot_spectra(densities, frequencies_hz), caption)


class _Clinical(recipes.Murugavel2016):
    """Separates seizures from the rest, then scalp from depth electrodes, then each pair of sets."""

    tree: ClassVar[tuple[Any, ...]] = (4, ((0, 1), (2, 3)))


def murugavel2016(data: Path, seed: int, workers: Workers) -> Reproduction:
    """Classify whole Bonn segments by each set of features, kernel and scheme."""
    full, four = (
        _Clinical(),
        _Clinical(features="min_max_mean_sd", selection="none", scheme="one_against_one"),
    )
    # Each row's recipe, and the accuracy claimed for "50/50" and for "100/100".
    features = {
        "min, max, mean, SD": (four, 0.8352, 0.999),
        "min, max, mean": (replace(four, features="min_max_mean"), 0.813, 0.993),
        "min, max, SD": (replace(four, features="min_max_sd"), 0.8238, 0.9594),
        "mean": (replace(four, features="mean"), 0.6563, 0.66083),
        "SD": (replace(four, features="sd"), 0.8493, 0.9277),
    }
    kernels = {
        "RBF": (four, 0.8352),
        "ERBF": (replace(four, kernel="erbf"), 0.8182),
        "polynomial": (replace(four, kernel="polynomial"), 0.8078),
        "linear": (replace(four, kernel="linear"), 0.7923),
    }
    variants = {
        "hierarchical, fuzzy selection": full,
        "one against one": replace(full, scheme="one_against_one"),
        "one against the rest": replace(full, scheme="one_against_rest"),
        "no selection": replace(full, selection="none"),
        "reconstructed sub-bands": replace(full, subbands="reconstructed"),
    }
    bonn = Bonn.load(data, seed, workers)

    @cache
    def predict(recipe: _Clinical) -> list[Predictions]:
        cases = bonn.cases(recipe)
        every = np.arange(len(cases.classes))
        halves = [cases.shuffled(2, seed + repeat)[0] for repeat in range(_N_HALVINGS)]
        splits = {"Halves": halves, "Leak-free": cases.leak_free_folds, "Training data": [(every, every)]}
        return [cases.classify(folds, seed, workers, stage) for stage, folds in splits.items()]

    def held_out(recipe: _Clinical) -> list[float]:
        return _measure(predict(recipe)[:2])

    features_table = ResultTable(
        title="Statistics of the five sub-bands (the paper's Table 2)",
        note="Accuracy with the RBF kernel, one against one. The paper's protocol, which it calls “50/50”, "
        f"trains on a random half; we give the mean of {_N_HALVINGS} halvings. Leak-free folds train on four "
        "fifths, which can outweigh the leak. We take “100/100” to mean testing on the training data, so the "
        "last two columns say nothing about new EEG.",
        header=("features", *COLUMNS, "claimed 100/100", "tested on training data"),
        rows=[
            (name, halves, *held_out(recipe), whole, predict(recipe)[2].accuracy)
            for name, (recipe, halves, whole) in features.items()
        ],
    )
    kernels_table = ResultTable(
        title="Kernels (the paper's Table 3)",
        note="Accuracy on all four statistics, one against one. The paper does not define ERBF.",
        header=("kernel", *COLUMNS),
        rows=[(name, claim, *held_out(recipe)) for name, (recipe, claim) in kernels.items()],
    )
    variants_table = ResultTable(
        title="The whole method: 53 features",
        note="Accuracy with the RBF kernel. Each row changes one thing in the first.",
        header=("variant", PAPERS_PROTOCOL, LEAK_FREE),
        rows=[(name, *held_out(recipe)) for name, recipe in variants.items()],
    )
    bars = plot_bars({name: (claim, *held_out(recipe)) for name, (recipe, claim, _) in features.items()})
    names = ("A: eyes open", "B: eyes closed", "C: opposite side", "D: seizure zone", "E: seizure")
    confusion = plot_confusion(predict(full)[1].confusion, names)
    halvings = [100 * np.mean(true == predicted) for true, predicted in predict(four)[0].by_fold]
    full_percent = np.multiply(100, held_out(full))
    return Reproduction(
        paper="murugavel2016",
        title="Murugavel et al. (2016): multiclass SVMs on the Bonn sets",
        like_for_like=LikeForLike(
            "an RBF SVM on the minimum, maximum, mean and SD of five sub-bands, in five classes",
            kernels["RBF"][1],
            *held_out(four),
        ),
        accuracy=predict(full)[1].accuracy,
        headline="five classes; 53 features, fuzzy selection and the hierarchical RBF SVM",
        data=bonn.description,
        classes=bonn.classes,
        stand_in=None,
        tables={"features": features_table, "kernels": kernels_table, "variants": variants_table},
        figures={
            "features": Picture(bars, "Five-class accuracy from each set of sub-band statistics."),
            "confusion_matrix": Picture(confusion, "The whole method, leak-free."),
        },
        problems=bonn.problems,
        findings=[
            f"Over {len(halvings)} random halvings, the accuracy ranged from {min(halvings):.1f} to "
            f"{max(halvings):.1f} %. Tested on its own training data, the same SVM scores "
            f"{100 * predict(four)[2].accuracy:.1f} %.",
            "The paper also describes a fuller method, with 53 features, but gives no figure for it. That "
            f"measures {full_percent[0]:.1f} % under the paper's protocol and {full_percent[1]:.1f} % "
            "leak-free.",
        ],
    )
