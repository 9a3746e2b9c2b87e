"""Suite files, as a user writes them."""

import json


def expect(kind, severity=None, description=None, **kwargs):
    entry = {"type": f"expect_{kind}", "kwargs": kwargs, "severity": severity, "description": description}
    return {key: value for key, value in entry.items() if value is not None}


def suite(*expectations):
    return json.dumps({"name": "team", "expectations": expectations}, indent=1)


NO_DEBUG = expect("column_values_to_not_match_regex", None, "No debug runs", column="model", regex="debug")
