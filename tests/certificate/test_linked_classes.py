from hostile import survey


def test_a_multinomial_fit_under_total_variation_and_constraints_finds_its_bound():
    (fit,) = survey(31079, ["auto"])  # which holds the bound against an objective written by hand
    assert fit.status == "optimal"
