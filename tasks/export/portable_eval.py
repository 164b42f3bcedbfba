"""The prompts and the parser of `eval`, in a form that runs where sonoforge is not installed."""

from dataclasses import dataclass
from functools import cached_property
from string import ascii_uppercase

from sonoforge.prompts.loader import Prompts
from sonoforge.schemas.kinds import Kind
from sonoforge.schemas.tables import QuestionEntry
from sonoforge.tasks.export.formats.harness import REPLY
from sonoforge.tasks.export.standalone import standalone
from sonoforge.tasks.models.calls.replies import reads_as_refusal
from sonoforge.tasks.models.toolkit import load_prompts
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.replies.letters import chooses_none, chosen_option
from sonoforge.warehouse.replies.scoring import only_declines
from sonoforge.warehouse.replies.thinking import ends_in_thinking

# By the name that an exported task knows it under, what the prompt says is shown.
_OF_A_CLIP = {"video": "video", "frames": "frames", "frame": "frame"}
_OF_AN_IMAGE = {"image": "frame"}


@dataclass(frozen=True)
class PortableEval:
    project: Project
    kind: Kind

    def prompts(self, question: QuestionEntry, with_key: bool) -> dict[str, list[dict[str, str]]]:
        """The question, by what is shown with it; and the judge's, with a mark where the reply goes."""
        options = list(zip(ascii_uppercase, question.options, strict=False))
        asked = {"stem": question.question, "options": options}
        views = _OF_A_CLIP if self.kind.medium.is_timed else _OF_AN_IMAGE
        prompts = {
            name: self._render(self.kind.eval_prompt, shown=shown, **asked) for name, shown in views.items()
        }
        if with_key and options:
            prompts["choice"] = self._render("eval_choice", reply=REPLY, pick_all=False, **asked)
        elif with_key:
            key = {"stem": question.question, "key": question.answer, "evidence": question.evidence}
            for part in ("evidence", "conclusion"):
                prompts[part] = self._render("eval_judge", part=part, reply=REPLY, **key)
        return prompts

    def code(self) -> str:
        return standalone(chosen_option, chooses_none, reads_as_refusal, only_declines, ends_in_thinking)

    @cached_property
    def _prompts(self) -> Prompts:
        return load_prompts(self.project)

    def _render(self, name: str, **values: object) -> list[dict[str, str]]:
        prompt = self._prompts.render(name, field=self.project.field, **values)
        return [{"role": message.role, "content": message.content} for message in prompt.messages]
