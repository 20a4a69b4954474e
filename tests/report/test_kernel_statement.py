import rlsspec as rs
from rlsspec.report.formula import statement_facts


def test_it_names_the_default_kernel_and_what_is_standardised():
    facts = statement_facts(rs.Spec("hinge", rs.Ridge(1), model="kernel", standardize=True))
    assert [line for _, line in facts[-2:]] == ["K is gaussian", "the kernel sees standardised columns"]
