import os

import pytest

from cvdist.runner.child import Child, Died


def test_a_death_is_told_with_the_last_words_of_its_own_call():
    with Child() as child:
        child.call(os.write, 2, b"of an earlier call")
        with pytest.raises(Died, match=r"^\(3\)\. last words$"):
            child.call(exec, "import os; os.write(2, b'last words'); os._exit(3)")
