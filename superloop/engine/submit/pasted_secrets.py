"""Takes known secrets out of a new run's goal, from where they would reach its branch, commits and pages."""

from superloop.model.run import Run
from superloop.model.secrets import Secret, by_name
from superloop.workspace import known_secrets


class PastedSecrets:
    """Serves one submission. The runs of a batch mostly have the same secrets, which are read once."""

    def __init__(self) -> None:
        self._known: dict[str, list[Secret]] = {}

    def replace_in(self, run: Run, variables: dict[str, str]) -> None:
        settings = run.settings
        sources = settings.copy_globs, settings.in_place, settings.config, settings.pass_env, variables
        key = repr((run.target, run.is_for_forge, sources))
        if key not in self._known:
            self._known[key] = known_secrets.of_run(run)
        run.goal = by_name(run.goal, self._known[key])
        if run.round:
            run.round = run.round.model_copy(
                update={"feedback": by_name(run.round.feedback, self._known[key])}
            )
