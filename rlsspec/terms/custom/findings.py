"""What the checks of a term's methods found."""

from collections.abc import Callable
from dataclasses import dataclass

from rlsspec.terms.custom.calls import MethodError

Tests = dict[str, Callable[[], str | None]]  # by method; each gives a counter-example or None


@dataclass(frozen=True, repr=False)
class TermReport:
    term: str
    findings: dict[str, str | None]  # by method: a counter-example, or None if it passed
    hints: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return not any(self.findings.values())

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        lines = [f"  {method:<12} {f'WRONG: {fault}' if fault else 'ok'}" for method, fault in self.findings.items()]
        head = f"{self.term}: {'ok' if self.ok else 'failed'}"
        return "\n".join([head, *lines, *(f"  Hint: {hint}" for hint in self.hints)])


def run(tests: Tests) -> dict[str, str | None]:
    findings = {}
    for method, test in tests.items():
        try:
            findings[method] = test()
        except MethodError as error:
            findings[method] = str(error)
    return findings


def require(name: str, tests: Tests) -> None:
    for method, test in tests.items():
        if fault := test():
            raise MethodError(f"{name}.{method} disagrees with the term's definition: {fault} Mend or remove it.")
