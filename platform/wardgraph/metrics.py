"""How well risks match outcomes."""

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score

from wardgraph.arrays import Floats

NAMES = ("auroc", "auprc", "brier", "calibration_slope", "mean_risk")


def measure(labels: Floats, risks: Floats) -> dict[str, float]:
    """Every metric in `NAMES`. Those that need both deaths and survivors are NaN without them."""
    figures = dict.fromkeys(NAMES, np.nan)
    if len(labels):
        figures |= {"brier": float(np.mean((risks - labels) ** 2)), "mean_risk": float(risks.mean())}
    if 0 < labels.sum() < len(labels):
        figures |= {
            "auroc": float(roc_auc_score(labels, risks)),
            "auprc": float(average_precision_score(labels, risks)),
            "calibration_slope": float(LogisticRegression(C=1e9).fit(logit(risks)[:, None], labels).coef_[0, 0]),
        }
    return figures
