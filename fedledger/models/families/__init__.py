"""The model families. A new one is a subclass of `base.Family` in a module of its own, and a line here."""

from fedledger.models.families.base import Family
from fedledger.protocol.spec import Spec
from fedledger.registry import Registry

FAMILIES: Registry[Family] = Registry(
    "model family",
    {
        "linear": "fedledger.models.families.linear:Linear",
        "mlp": "fedledger.models.families.mlp:Mlp",
        "svm": "fedledger.models.families.svm:Svm",
        "additive": "fedledger.models.families.additive:Additive",
        "custom": "fedledger.models.families.custom:Custom",
    },
    "fedledger.families",
)


def family_of(spec: Spec) -> Family:
    return FAMILIES.load(spec.model.family)(spec)
