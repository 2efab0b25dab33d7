"""What the Python side must know of the engine's function table. A test holds it to the table."""

REDUCTIONS = frozenset(
    {"sum", "prod", "min", "max", "mean", "var", "std", "any", "all", "count_nonzero"}
    | {"argmin", "argmax", "nansum", "nanmean", "nanmin", "nanmax"}
)

ALIASES = {
    **{"true_divide": "divide", "mod": "remainder", "pow": "power", "absolute": "abs"},
    **{"bitwise_not": "invert", "bitwise_invert": "invert"},
    **{"bitwise_left_shift": "left_shift", "bitwise_right_shift": "right_shift"},
    **{"around": "round", "radians": "deg2rad", "degrees": "rad2deg"},
    **{"conjugate": "conj", "astype": "cast", "amin": "min", "amax": "max"},
    **{f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
}


def canonical(name: str) -> str:
    """The first name of the function that `name` may be an alias of."""
    return ALIASES.get(name, name)
