"""Testing the certified model on a site's own rows, beside a model that the site could have trained alone."""

from dataclasses import replace

import numpy as np

from fedledger.files import write_private
from fedledger.models import kept_rows
from fedledger.models.calibration import calibrate
from fedledger.models.evaluation import LEAST_GROUP_ROWS, evaluate
from fedledger.models.metrics import calibrated
from fedledger.models.privacy import Privacy
from fedledger.predicting.model_file import Certified
from fedledger.predicting.published import fetch_certified
from fedledger.predicting.scoring import scorer_of
from fedledger.protocol.findings import Evaluation, SiteSummary
from fedledger.runtime import site_claims
from fedledger.runtime.keys import Keys
from fedledger.runtime.view import TaskView
from fedledger.tables.encoding import Dataset
from fedledger.trainer import client_app
from fedledger.trainer.results import SiteResult, result_file
from fedledger.trainer.site import Site

_MOST_ROUNDS_ALONE = 20
_MOST_ROWS_TO_CALIBRATE = 5000
_MOST_APP_METRICS = 16


def evaluate_at(site: Site, view: TaskView, keys: Keys, share: bool) -> SiteResult:
    """The model trained alone has no noise, so nothing about it is ever shared."""
    certified, label = fetch_certified(view, lambda: keys.secret), site.local_task.blobs.spec.data.label
    result, summary = SiteResult(task=view.id, name=view.connection.identity(keys.address).name), SiteSummary()
    if site.rows is None:
        found = _of_own_app(site, view, certified)
        result, summary = result.model_copy(update={"app_metrics": found}), _summary_of_app(found)
    elif kept := site.kept:
        scorer = scorer_of(certified, site.local_task.node.code)
        scores, epsilon = scorer.scores(kept.features), view.summary.terms.epsilon / 1000
        federated = evaluate(kept.targets, scores, label, thresholds=scorer.thresholds)
        result = result.model_copy(
            update={"rows": len(kept), "federated": federated, "alone": _alone(site, site.rows, kept)}
        )
        privacy = Privacy(epsilon, keys.derive("summary", view.scope)) if epsilon else None
        summary = kept_rows.summary(kept, scores, label, np.array(scorer.thresholds or [0.0]), privacy)
    if share:
        site_claims.claim(view, keys, summary)
    result = result.model_copy(update={"shared": share or keys.address in site_claims.claimed(view)})
    write_private(result_file(view.connection.home, view.id), result.model_dump_json(indent=1))
    return result


def _alone(site: Site, rows: Dataset, kept: Dataset) -> Evaluation:
    task, learner = site.local_task, site.local_task.learner
    model, examples, rounds = learner.untrained, learner.examples(rows), min(task.terms.rounds, _MOST_ROUNDS_ALONE)
    for number in range(1, rounds + 1):
        model = task.rule.train(learner, model, examples, replace(task.train_config(number), rounds=rounds), 0)
    some, spec = rows.take(np.arange(0, len(rows), 1 + len(rows) // _MOST_ROWS_TO_CALIBRATE)), task.blobs.spec
    own, scores = (np.nan_to_num(learner.scores(model, part.features), posinf=0, neginf=0) for part in (some, kept))
    found = calibrate(own, some.targets, spec)
    return evaluate(
        kept.targets, calibrated(scores, found), spec.data.label, thresholds=found.thresholds if found else ()
    )


def _of_own_app(site: Site, view: TaskView, certified: Certified) -> dict[str, float]:
    task, node = site.local_task, site.local_task.node
    is_custom = isinstance(certified.model, dict)
    model = certified.model if is_custom else task.blobs.model(view.progress.model_digest, as_trainer=True)
    assert isinstance(model, dict)
    app = client_app.Node(client_app.users_own(node), view.id, 0, node)
    return app.evaluate({name: model[name] for name in task.learner.names}, view.progress.round)


def _summary_of_app(found: dict[str, float]) -> SiteSummary:
    """A task that allows such an app promises no privacy, so there is no noise to add."""
    counts = {name: value for name, value in found.items() if name in ("num-examples", "num_examples")}
    if (rows := int(max(counts.values(), default=0))) < LEAST_GROUP_ROWS:
        return SiteSummary()
    figures = [(name[:64], value) for name, value in found.items() if name not in counts]
    return SiteSummary(rows=rows, figures=dict(figures[:_MOST_APP_METRICS]))
