"""From the text of a formula to its tokens, and from those of one expression to its syntax tree."""

import ast
import re
from collections.abc import Sequence
from functools import reduce

from bayes_gallery.data.formulas.expressions import column_node

NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
LETTER = r"(?:[\w.]|[^\x00-\x7f\s])"
TOKEN = re.compile(rf"""`[^`]+`|'[^'\\\n]*'|"[^"\\\n]*"|{NUMBER}(?!{LETTER})|{LETTER}+|%in%|\*\*|//|[<>=!]=|\S""")
NO_NAME = rf"{NUMBER}|[0-9]{{1,3}}(?:_[0-9]{{3}})+(?:\.[0-9]*)?|True|False|None|and|or|not|.*\._.*"
LOGIC_WORDS = {"&": "and", "|": "or", "!": "not"}


def expression_end(tokens: Sequence[str], start: int) -> int:
    """The position after the call or the braces that start here, or 0 if none do. The last of `tokens` is ''."""
    if tokens[start] != "{" and not (re.match(LETTER, tokens[start]) and tokens[start + 1] == "("):
        return 0
    depth = 0
    for end in range(start + (tokens[start] != "{"), len(tokens)):
        depth += (tokens[end] in ("(", "[", "{")) - (tokens[end] in (")", "]", "}"))
        if not depth:
            return end + 1
    raise SyntaxError("it ends too soon")


def _python_tree(written: Sequence[str]) -> ast.expr:
    """As Python parses the tokens, with a stand-in for each name, so that any name will do."""
    tokens = list(written[1:-1] if written[0] == "{" else written)
    names: dict[str, str] = {}
    for at, (token, after) in enumerate(zip(tokens, [*tokens[1:], ""], strict=False)):
        is_name = re.match(LETTER, token) and not re.fullmatch(NO_NAME, token)
        if (is_name and after != "=") or (token[0] == "`" and len(token) > 2):
            tokens[at] = f"_{len(names)}"
            is_function = after == "(" or token.startswith("contr.")
            names[tokens[at]] = token if is_function else column_node(token.strip("`")).id
    try:
        tree = ast.parse(" ".join(tokens), mode="eval").body
    except SyntaxError, ValueError, MemoryError:
        raise SyntaxError(
            f"what follows {written[0]!r} may hold only columns, numbers, arithmetic, comparisons, and & (and), | (or)"
            " and ~ (not)"
        ) from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = names.get(node.id, node.id)
    return tree


class _LogicAsSigns(ast.NodeTransformer):
    """A tree whose text has & | ~ for and, or, not, and means the same by Python's precedence and by ours."""

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        operator = ast.BitAnd() if isinstance(node.op, ast.And) else ast.BitOr()
        parts: list[ast.expr] = [self.visit(part) for part in node.values]
        return reduce(lambda left, right: ast.BinOp(left, operator, right), parts)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        return ast.UnaryOp(ast.Invert() if isinstance(node.op, ast.Not) else node.op, self.visit(node.operand))

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        """Python would write (a & b) == c without its brackets."""
        left, *others = (
            ast.Call(ast.Name("I"), [side], []) if isinstance(getattr(side, "op", 0), ast.BitAnd | ast.BitOr) else side
            for side in map(self.visit, (node.left, *node.comparators))
        )
        return ast.Compare(left, node.ops, others)


def expression_tree(tokens: Sequence[str]) -> ast.expr:
    """As in R, & | and ! bind more loosely than comparisons. Python's do so only when they are written as words."""
    tree: ast.expr = _LogicAsSigns().visit(_python_tree([LOGIC_WORDS.get(token, token) for token in tokens]))
    return tree
