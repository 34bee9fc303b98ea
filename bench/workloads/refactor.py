"""refactor.py MODULES: parses generated source, renames its variables, and diffs the result."""
import ast
import difflib
import random
import sys


class Renamer(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.Name:
        return ast.Name(node.id.replace("v1", "first"), node.ctx)


def expression(chance: random.Random, depth: int) -> str:
    if depth == 0:
        return f"v{chance.randrange(40)}"
    form = chance.choice(["{} + {}", "max({}, {})", "[{}, {}]", "({} or {})"])
    return form.format(expression(chance, depth - 1), expression(chance, chance.randrange(depth)))


def changed_lines(chance: random.Random) -> int:
    source = "".join(f"def f{i}():\n    if {expression(chance, 2)}:\n"
                     f"        return {expression(chance, 3)}\n" for i in range(60))
    tree = Renamer().visit(ast.parse(source))
    changes = difflib.unified_diff(source.splitlines(), ast.unparse(tree).splitlines())
    return sum(line.startswith("+") for line in changes)


print(sum(changed_lines(random.Random(seed)) for seed in range(int(sys.argv[1]))))
