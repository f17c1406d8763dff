import itertools

import cvdist


def check(model: str, /) -> int:
    """Test your own model: shapes, repeatability, random state, inputs, risk and fast path.

    Parameters
    ----------
    model
        FILE.py:Name or package.module:Name. Or a study file, to test its models with their parameters.
    """
    findings = cvdist.check(model)
    words = {True: "ok", False: "FAILED", None: "skipped"}
    for name, some in itertools.groupby(findings, lambda finding: finding.model):
        print(name)
        for finding in some:
            print(f"  {words[finding.passed]:8}{finding.check}: {finding.detail}")
    return 1 if any(finding.passed is False for finding in findings) else 0
