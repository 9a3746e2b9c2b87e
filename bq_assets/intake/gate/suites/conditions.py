"""Vetting a row condition. Great Expectations hands each to `DataFrame.query`, which can run any code."""

import ast
from typing import Any

from bq_assets.errors import InputError

_COMPARISONS = (ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.In, ast.NotIn)
_CONNECTIVES = (ast.And, ast.Or, ast.Not, ast.BitAnd, ast.BitOr, ast.Invert, ast.USub)
_STRUCTURE = (ast.BoolOp, ast.BinOp, ast.UnaryOp, ast.Compare, ast.List, ast.Tuple, ast.Constant, ast.Load)
_NULL_TESTS = ("isnull", "notnull", "isna", "notna")
_TEXT_TESTS = ("startswith", "endswith", "contains")
_NEVER_NULL = ("model", "benchmark")
_ALLOWED = (
    "A condition may compare columns and plain values, join tests with and, or and not, and call "
    "isnull(), notnull(), isin(), str.startswith(), str.endswith() or str.contains() on a column."
)


def query_of(condition: Any) -> str:
    """Return the very text that Great Expectations gives to pandas for a condition."""
    from great_expectations.execution_engine import PandasExecutionEngine
    from great_expectations.expectations.row_conditions import PassThroughCondition

    if isinstance(condition, PassThroughCondition):
        return str(condition.pass_through_filter)
    return str(PandasExecutionEngine().condition_to_filter_clause(condition))


def columns_in(query: str) -> list[str]:
    """Return the names that a query uses. Raises InputError unless all that it does is test them."""
    # pandas rewrites backticks and splits lines before it parses, so it could see other code than we do.
    if "`" in query or len(query.splitlines()) > 1:
        raise InputError(
            "its row_condition has a backtick or a line break. Write it on one line, with bare names."
        )
    try:
        return _names(ast.parse(query.strip(), mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError):
        raise InputError(f"its row_condition cannot be parsed. {_ALLOWED}") from None


def _names(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(id=name):
            return [name]
        case ast.Call(ast.Attribute(ast.Name(id=name), method), [], []) if method in _NULL_TESTS:
            return [name]
        case ast.Call(ast.Attribute(ast.Name(id=name), "isin"), [ast.List() as values], []):
            return [name, *_names(values)]
        case ast.Call(
            ast.Attribute(ast.Attribute(ast.Name(id=name), "str"), method), [ast.Constant()], words
        ):
            if method in _TEXT_TESTS and all(isinstance(word.value, ast.Constant) for word in words):
                if name not in _NEVER_NULL and "na" not in (word.arg for word in words):
                    raise InputError(f"{name} may be empty. Add na=False to {method}() in its row_condition.")
                return [name]
    if not isinstance(node, _STRUCTURE + _COMPARISONS + _CONNECTIVES):
        raise InputError(f"its row_condition does more than test columns. {_ALLOWED}")
    return [name for child in ast.iter_child_nodes(node) for name in _names(child)]
