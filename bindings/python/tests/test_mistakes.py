"""A common slip in a call gets a message that names the fix."""

import numpy as np
import pytest

import numfuse as nf


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("evaluate('x + 1', x=x, ot=x)", TypeError, "did you mean 'out'"),
        ("evaluate('x + 1', {'x': x}, bakcend='auto')", TypeError, "did you mean 'backend'"),
        ("evaluate('x + 1', x=x, dtype='f4')", TypeError, "cast in the expression"),
        ("evaluate('x + 1', threads=2)", TypeError, "give it to compile"),
        ("evaluate('x + 1', local_dict={'x': x})", TypeError, "second argument"),
        ("evaluate('x + b', b=1)", NameError, "caller's variables are not read"),
        ("evaluate('x, x', out=x)", ValueError, "a tuple with an array for each"),
        ("evaluate('x, x', out=[x, x])", TypeError, "cannot be a list"),
        ("evaluate('x, x', out=(x, None))", TypeError, "cannot hold None"),
        ("evaluate('out + 1', out=x)", NameError, "out= is the output"),
        ("compile('out + 1')(out=x)", TypeError, "out= is the output"),
        ("evaluate('x', x=None)", TypeError, "'x' is None"),
        ("evaluate('x', x='3')", TypeError, "'x' is a str"),
        ("evaluate('x', x={})", TypeError, "'x' is a dict"),
        ("compile('a + b')({'a': 1, 'b': 2})", TypeError, "takes no mapping"),
        ("set_num_threads(0)", ValueError, "at least 1"),
    ],
)
def test_the_message_names_the_fix(call: str, error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=message):
        eval(f"nf.{call}", {"nf": nf, "x": np.ones(2)})


def test_other_unused_keywords_and_variables_named_like_options_pass() -> None:
    assert nf.evaluate("order + ot", order=1, ot=2, cut=3, count=4) == 3
