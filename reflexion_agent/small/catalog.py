"""The models that can be asked for by name: where each comes from, how it is converted, and its profile."""

from dataclasses import dataclass, replace

from reflexion_agent.core.profiles import JudgeMarks, Profile

DEFAULT_MODEL = "HuggingFaceTB/SmolLM3-3B"

# ChatML as SmolLM3 was trained on it. Its own template adds today's date, which would spoil seeds and caches, and takes
# a "/think" anywhere in the system prompt, as in a URL, for an order.
_SMOLLM3_TEMPLATE = r"""
{%- set no_thoughts = "" if enable_thinking else "<think>\n\n</think>\n\n" -%}
{%- for message in messages -%}
  {{- "<|im_start|>" + message.role + "\n" + (no_thoughts if message.role == "assistant" else "") -}}
  {{- message.content + "<|im_end|>\n" -}}
{%- endfor -%}
{%- if add_generation_prompt -%}{{- "<|im_start|>assistant\n" + no_thoughts -}}{%- endif -%}
""".strip()


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    """Safetensors weights on the Hugging Face hub."""

    repo: str
    revision: str = "main"
    download_gb: float
    converted_gb: float
    profile: Profile
    shards: tuple[str, ...] = ("model.safetensors",)
    architecture: str = "llama"
    pre_tokenizer: str = "smollm"
    # Four bits change a quarter of SmolLM2's first choices of word.
    precision: str = "Q8_0"
    chat_template: str | None = None
    """Replaces the checkpoint's own."""

    @property
    def files(self) -> tuple[str, ...]:
        return ("config.json", "tokenizer.json", "tokenizer_config.json", *self.shards)

    @property
    def gguf_name(self) -> str:
        return f"{self.repo.partition('/')[2]}-{self.precision}.gguf"


UNMEASURED = Profile.small(constraint="grammar")
# Judge marks come from benchmarks/calibrate_judge.py. docs/judges.md says on which answers.
_SMOLLM3 = replace(
    UNMEASURED,
    wordy=True,
    restates_repairs=True,
    account_chars=2_000,
    judge_marks=JudgeMarks(fail_below=-0.6, pass_from=0.8),
)
_SMOLLM2 = replace(UNMEASURED, judge_examples=True, judge_marks=JudgeMarks(fail_below=2.7, pass_from=4.6))

CHECKPOINTS = {
    checkpoint.repo: checkpoint
    for checkpoint in (
        Checkpoint(
            repo=DEFAULT_MODEL,
            revision="fcdab600285a1a9288ed2b08a38e2499bb9cca79",
            download_gb=6.2,
            converted_gb=1.9,
            profile=_SMOLLM3,
            shards=("model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"),
            architecture="smollm3",
            pre_tokenizer="smaug-bpe",
            precision="Q4_0",
            chat_template=_SMOLLM3_TEMPLATE,
        ),
        Checkpoint(
            repo="HuggingFaceTB/SmolLM2-1.7B-Instruct",
            download_gb=3.5,
            converted_gb=1.9,
            profile=_SMOLLM2,
        ),
        Checkpoint(
            repo="HuggingFaceTB/SmolLM2-360M-Instruct",
            download_gb=0.8,
            converted_gb=0.4,
            profile=UNMEASURED,
        ),
        Checkpoint(
            repo="HuggingFaceTB/SmolLM2-135M-Instruct",
            download_gb=0.3,
            converted_gb=0.2,
            profile=UNMEASURED,
        ),
    )
}
