"""Find the labels and types that a question mentions by name, property or stored value."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from boltproxy.agent import term_normalization
from boltproxy.agent.schema.samples import TypeSample
from boltproxy.agent.schema.summary import TypeName, TypeSummary

# Match weights, relative to 1 for a complete type name.
_PROPERTY_WEIGHT = 0.6
_VALUE_WEIGHT = 0.7
_SAME_ROOT_WEIGHT = 0.7

_MAX_PHRASE_WORDS = 8


class Lexicon:
    """An inverted index from terms and sampled values to labels and relationship types."""

    def __init__(
        self, types: Mapping[TypeName, TypeSummary], samples: Mapping[TypeName, TypeSample]
    ) -> None:
        self._weights_by_name: dict[str, dict[TypeName, float]] = defaultdict(dict)
        self._types_by_phrase: dict[str, list[TypeName]] = defaultdict(list)
        for type_name, summary in types.items():
            for key in summary.properties:
                self._weights_by_name[key][type_name] = _PROPERTY_WEIGHT
            self._weights_by_name[type_name.name][type_name] = 1.0
            for phrase in samples[type_name].phrases:
                self._types_by_phrase[phrase].append(type_name)
        self._terms_by_name = {
            name: term_normalization.extract_terms(name) for name in self._weights_by_name
        }
        self._names_by_root: dict[str, set[str]] = defaultdict(set)
        for name, terms in self._terms_by_name.items():
            for term in terms:
                self._names_by_root[term_normalization.compute_root(term)].add(name)

    def score_types(self, question: str) -> dict[TypeName, float]:
        """Return a score from 0 to 1 for each type that `question` mentions."""
        miss_probabilities: dict[TypeName, float] = defaultdict(lambda: 1.0)
        for type_name, strength in (*self._match_names(question), *self._match_values(question)):
            miss_probabilities[type_name] *= 1 - strength
        return {
            type_name: 1 - miss_probability
            for type_name, miss_probability in miss_probabilities.items()
        }

    def _match_names(self, question: str) -> Iterator[tuple[TypeName, float]]:
        question_terms = term_normalization.extract_terms(question)
        question_terms += [
            letter
            for term in question_terms
            if term_normalization.is_unspaced(term)
            for letter in term
        ]
        stems, roots = (
            set(map(term_normalization.compute_stem, question_terms)),
            set(map(term_normalization.compute_root, question_terms)),
        )
        for name in sorted({name for root in roots for name in self._names_by_root.get(root, ())}):
            # A term that occurs in many names gets a lower weight.
            matched_weight = total_weight = 0.0
            for term in self._terms_by_name[name]:
                weight = len(self._names_by_root[term_normalization.compute_root(term)]) ** -0.5
                total_weight += weight
                if term_normalization.compute_stem(term) in stems:
                    matched_weight += weight
                elif term_normalization.compute_root(term) in roots:
                    matched_weight += weight * _SAME_ROOT_WEIGHT
            type_weights = self._weights_by_name[name]
            for type_name, strength in type_weights.items():
                ambiguity_divisor = 1 if type_name.name == name else len(type_weights) ** 0.5
                yield type_name, strength * matched_weight / total_weight / ambiguity_divisor

    def _match_values(self, question: str) -> Iterator[tuple[TypeName, float]]:
        question_words = term_normalization.split_words(question)
        phrases = set()
        for start in range(len(question_words)):
            for end in range(start + 1, min(start + _MAX_PHRASE_WORDS, len(question_words)) + 1):
                phrases.add(phrase := " ".join(question_words[start:end]))
                if term_normalization.is_unspaced(question_words[end - 1]):
                    phrases.update(
                        _generate_substrings(
                            phrase, len(question_words[start]), len(question_words[end - 1])
                        )
                    )
        for phrase in sorted(phrases & self._types_by_phrase.keys()):
            for type_name in self._types_by_phrase[phrase]:
                yield type_name, _VALUE_WEIGHT / len(self._types_by_phrase[phrase]) ** 0.5


def _generate_substrings(
    phrase: str, first_word_length: int, last_word_length: int
) -> Iterator[str]:
    """Yield the substrings of `phrase` that start in its first word and end in its last.

    Scripts without spaces do not mark where a value starts or ends.
    """
    for start in range(first_word_length if term_normalization.is_unspaced(phrase) else 1):
        for end in range(
            max(len(phrase) - last_word_length, start) + 1, min(len(phrase), start + 30) + 1
        ):
            yield phrase[start:end]
