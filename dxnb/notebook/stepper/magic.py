"""`%dnn_explore` and `%dnn_sense`."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import Magics, line_magic, magics_class, needs_local_scope, no_var_expand

from dxnb.core.errors import Error
from dxnb.excitable import sense
from dxnb.generate import constraints, objectives
from dxnb.generate.explore import Search
from dxnb.notebook.calls import Call, Grammar
from dxnb.notebook.session import Session
from dxnb.notebook.stepper import recipe

_WORDS = {
    "constraint": (*constraints.BY_NAME, "conditions"),
    "objective": objectives.NAMES,
    "target": (),
    "criterion": ("nc",),
}
GRAMMARS = {
    "explore": Grammar("%dnn_explore", "MODELS SEEDS [LABELS]", Search, _WORDS),
    "sense": Grammar("%dnn_sense", "MODEL SEEDS LABELS", sense.SenseSearch, {"method": sense.METHODS}),
}


@magics_class
class ExploreMagics(Magics):
    """Registers `%dnn_explore` and `%dnn_sense` with IPython."""

    @no_var_expand
    @needs_local_scope
    @line_magic
    def dnn_explore(self, line: str, local_ns: dict[str, Any] | None = None) -> Search:
        """Step through a search for inputs on which models disagree, one seed at a time.

        Usage::

          %dnn_explore models x_test[:20] --constraint occlusion
          %dnn_explore model x_test[:20] y_test[:20] --constraint Ball(0.1)
          %dnn_explore model x_test[:20] y_test[:20] --constraint Conditions(rotate=15, blur=1)
          search = %dnn_explore models x_test[:20]      the findings are in search.suite

        Options::

          --constraint C     conditions, lighting, occlusion, blackout, ball, or such as Occlusion(9, 9, 10, 10)
          --domain D         such as Domain(0, 1, levels=256); inferred from the seeds if left out
          --steps N          the most for each seed
          --step-size S      in raw units
          --objective O      margin or paper
          --lambda1 W        the weight of lowering the target model
          --lambda2 W        the weight of raising uncovered neurons
          --guided           go on until those neurons are covered as well
          --class-names L    a list, for the images

        Every other argument of ``dxnb.Search`` but ``batch_size`` is an option too, such as --target, --preprocess,
        --tolerance and --seed. Each value is a Python expression. Put one that has spaces outside brackets in
        parentheses.
        """
        return self._step_through("explore", line, local_ns)

    @no_var_expand
    @needs_local_scope
    @line_magic
    def dnn_sense(self, line: str, local_ns: dict[str, Any] | None = None) -> Search:
        """Step through DeepSensor's search for inputs that excite many neurons, one seed at a time.

        Usage::

          %dnn_sense model x_test[:20] y_test[:20] --eps 0.1
          search = %dnn_sense model x_test[:20] y_test[:20] --method swarm      the findings are in search.suite

        Options::

          --eps E            how far each value may move, in raw units
          --method M         gradient or swarm
          --steps N          the most for each seed
          --lambda1 W        the weight of the loss beside the count of excitable neurons

        Every other argument of ``dxnb.sense`` but ``batch_size`` is an option too, as for %dnn_explore.
        """
        return self._step_through("sense", line, local_ns)

    def _step_through(self, function: str, line: str, local_ns: dict[str, Any] | None) -> Search:
        session = Session.of(self.shell)
        try:
            search, call = search_of(function, line, {**session.shell.user_ns, **(local_ns or {})})
        except Error as error:
            raise UsageError(str(error)) from None
        if not session.has_widgets:
            print(f"The stepper needs a notebook. Call .step() or .run() on this search: {search!r}")
        else:
            session.step_through(search, call)
        return session.mark_shown(search)


def search_of(function: str, line: str, namespace: Mapping[str, Any]) -> tuple[Search, Call]:
    if function == "sense" and "--constraint" in line:
        raise Error("--constraint does not go with %dnn_sense, which always keeps to a ball. Pass --eps.")
    call = GRAMMARS[function].read(line, namespace)
    if "batch_size" in call.options:
        raise Error(f"--batch-size does not go with the stepper, which takes one seed at a time. Call dxnb.{function}.")
    arguments, options = call.evaluated(namespace)
    search = GRAMMARS[function].function(*arguments, **options, batch_size=1)
    return search, with_models(call, search, arguments[0], options)


def with_models(call: Call, search: Search, models: Any, options: Mapping[str, Any]) -> Call:
    """The call, knowing how to write each of its models. `models` and `options` are its values."""
    names = search._goal.model_group.names
    return dataclasses.replace(call, of_each_model=recipe.of_each_model(call, names, models, options))
