"""What a reproduction's page tells a reader who has not read the paper."""

BONN_SETS = {
    "A": "Scalp EEG of healthy people, eyes open. Folder Z.",
    "B": "Scalp EEG of healthy people, eyes closed. Folder O.",
    "C": "Intracranial EEG of patients between seizures, opposite the zone where they start. Folder N.",
    "D": "Intracranial EEG of patients between seizures, in the zone where they start. Folder F.",
    "E": "Intracranial EEG of patients during seizures. Folder S.",
}
WINDOW_CLASSES = {
    "background": "A window of a recording outside every labelled seizure.",
    "seizure": "A window whose middle lies in a labelled seizure.",
}

COMMON_TERMS = {
    "claimed": "The figure that the paper prints.",
    "paper's protocol": "Measured here, with the data split into training and test as the paper splits it.",
    "leak-free": "Measured here, with related EEG kept either all in training or all in the test.",
    "leak": "Testing on EEG from a recording that was also trained on, which makes a method look better.",
    "fold": "One round of training on part of the data and testing on the rest.",
    "accuracy": "The share of test cases that were given their true class.",
}
_RATES = {
    "sensitivity": "The share of seizure cases that were called seizure.",
    "specificity": "The share of all other cases that were not called seizure.",
}
_SVM = {"SVM": "Support vector machine: a classifier that separates two classes by the widest margin."}

TERMS = {
    "kumar2022": _RATES
    | {
        "XGBoost": "A classifier that adds up many small decision trees.",
        "log-loss": "The usual error that a classifier minimises in training.",
        "focal loss": "Log-loss with less weight on the cases that are already classified well.",
        "record": "One of a patient's recording files, or all the clips that were cut from it.",
    },
    "rajaguru2016": _RATES
    | {
        "epoch": "Two seconds of EEG: one case.",
        "factorisation": "Reduces an epoch's 400 samples to at most 16 numbers, much as PCA does.",
        "naive Bayes": "A classifier that treats each of those numbers as independent evidence.",
        "GMM": "Gaussian mixture model: a classifier that models each class as a few bell-shaped clusters.",
        "genetic kNN": "A vote of the three nearest training cases, on features chosen by a genetic search.",
        "PC, MC, FA": "The shares of epochs that were given the right risk level, a lower and a higher one.",
        "performance index": "(PC − MC − FA) / PC. It is negative when errors outnumber right answers.",
        "time delay": "The paper's formula 2 PC + 6 MC, in seconds. It is not a measured delay.",
        "quality value": "10 / ((FA + 0.2) × time delay). It is 25 when every epoch is right.",
    },
    "gaidar2020": _RATES
    | _SVM
    | {
        "epoch": "2.5 seconds of filtered EEG: one case.",
        "PCA ranking": "Keeps the feature that weighs most in each of the first five principal components.",
        "principal component": "A direction in which the features vary most. PC1 is the strongest.",
        "correlation-based": "Keeps features that correlate with the class but not with each other.",
        "activity, mobility, complexity": "Hjorth's measures of a signal's power, frequency and bandwidth.",
        "approximation": "The slowest band of a wavelet transform, here below about 6.5 Hz.",
        "db5, sym5": "Two wavelets: Daubechies 5 and Symlet 5.",
        "stationary, DWT": "The wavelet transform without downsampling, and the discrete one with it.",
    },
    "rajendran2019": _RATES
    | _SVM
    | {
        "AR model": "Autoregressive model: it predicts each sample from the last few. Its weights are the "
        "features, and their number is its order.",
        "Burg, covariance, Yule–Walker, LPC": "Ways of estimating those weights.",
        "AIC": "Akaike's information criterion, which weighs a model's fit against its order.",
        "fuzzy multilayer SVM": "Two layers of SVMs, which give outlying training cases less weight.",
        "cascade": "A small neural network whose output also sees the input. Levenberg–Marquardt and "
        "Bayesian regularisation are two ways to train it.",
        "Elman": "A small recurrent neural network, which reads a window piece by piece.",
        "naive Bayes": "A classifier that treats each feature as independent evidence.",
        "k-means": "Clusters the cases, and names each cluster after most of its members.",
    },
    "murugavel2016": _SVM
    | {
        "segment": "One Bonn file, of 23.6 seconds: one case.",
        "sub-band": "One of the five frequency bands into which a wavelet transform splits a segment.",
        "SD": "Standard deviation.",
        "kernel": "How an SVM measures the likeness of two cases: linear, polynomial, RBF (a Gaussian of "
        "their distance) or ERBF (an exponential of it).",
        "one against one": "An SVM for each pair of classes; the class with most votes wins.",
        "one against the rest": "An SVM for each class; the most confident wins.",
        "hierarchical": "A tree of SVMs: E from the rest, then A and B from C and D, then each pair.",
        "fuzzy selection": "Keeps the features that fuzzy rules grade as good at separating the classes.",
    },
}

REASONS = {
    "kumar2022": (
        "The paper gives no window length, features, tree settings or folds. Ours are windows of 2 s, 15 "
        "features of each channel, and 100 trees, and other choices would give other figures.",
        "The mix of classes matters most. Only 0.3 % of CHB-MIT is seizure, so there a model that never "
        "finds a seizure is 99.7 % accurate. Where seizures are common, accuracy is harder to earn, and "
        "sensitivity is the fairer comparison.",
    ),
    "rajaguru2016": (
        "The paper's recordings are private and it does not define its risk levels, so both the EEG and the "
        "classes differ here. It also does not say that it tested on epochs that it had not trained on.",
        "The method reads raw samples, which depend on where in a wave the epoch happens to start. The paper "
        "does not say what it factorises; here one basis is learnt from all the training epochs.",
    ),
    "gaidar2020": (
        "The paper tells the EEG just before a seizure from the seizure itself, in rats. Those recordings "
        "are private. Here seizures are told from EEG between seizures, which is another task and can be "
        "easier.",
        "The paper gives no rule for ranking features and no SVM settings, so those are ours. Its own "
        "figures also disagree: an accuracy must lie between the sensitivity and the specificity, and the "
        "claimed one does not.",
    ),
    "rajendran2019": (
        "The paper's available text claims only that the fuzzy multilayer SVM beats its rivals. The first "
        "table tests that claim on other EEG, with our settings where the paper gives none.",
    ),
    "murugavel2016": (
        "The data is the same, but the paper gives no wavelet, depth, window length, scaling or SVM "
        "settings. Ours are db2 to four levels on whole segments, standardised, with C = 10, and were not "
        "tuned toward the claim. Those choices are the likeliest cause; the paper says too little to be "
        "sure.",
        "83.52 % is not a whole number of 250 test segments. The paper may have averaged several runs, or "
        "cut the segments into windows. Windows of one segment in both training and test would be a leak.",
    ),
}
