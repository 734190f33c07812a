"""Compliance with token budgets, measured with real tokenizers of three families."""

import json
from statistics import median

from tokenizers import Tokenizer

from benchmarks.agent_quality import graphs
from benchmarks.agent_quality.measurements import Measurement, call_procedure, measure_violations
from tests.support.datasets import clear_graph

# Byte-level BPE, WordPiece and SentencePiece.
TOKENIZERS = ("openai-community/gpt2", "google-bert/bert-base-cased", "FacebookAI/xlm-roberta-base")
BUDGETS = (300, 350, 400, 500, 650, 800, 1_000, 1_500, 2_000, 3_000, 4_000, 6_000, 8_000)
GRAPHS = {
    "1,000 types": (graphs.load_many_types, "which name has what?"),
    "a type of 200 properties": (graphs.load_wide_type, "what does the wide one hold?"),
    "Korean names": (graphs.load_korean, "영화에 출연한 사람의 이름은?"),
}


def load_tokenizers():
    return [Tokenizer.from_pretrained(name).compile() for name in TOKENIZERS]


def count_tokens(tokenizer, payload):
    """Return the token count of `payload` as compact JSON, the larger of escaped and unescaped."""
    texts = (
        json.dumps(payload, separators=(",", ":"), ensure_ascii=ensure_ascii)
        for ensure_ascii in (True, False)
    )
    return max(len(tokenizer.encode(text, add_special_tokens=False).ids) for text in texts)


def run_measurements(session, options):
    tokenizers = load_tokenizers()
    for name, (load_graph, question) in GRAPHS.items():
        clear_graph(session)
        load_graph(session)
        budget_fractions = [
            count_tokens(tokenizer, payload) / budget
            for budget in BUDGETS
            for payload in (
                call_procedure(session, "schema", budget),
                call_procedure(session, "schema_for", question, budget),
            )
            for tokenizer in tokenizers
        ]
        yield measure_violations(
            f"budgets exceeded: {name}", (fraction > 1 for fraction in budget_fractions)
        )
        yield Measurement(
            "share of the budget used: median, max",
            f"{median(budget_fractions):.0%}, {max(budget_fractions):.0%}",
        )
