"""Where the running interpreter's packages are."""

import os
import site
import sys


def environment() -> list[str]:
    """A virtual or conda environment is its prefix. A system's prefix holds much else."""
    if sys.prefix != sys.base_prefix or os.path.isdir(os.path.join(sys.prefix, "conda-meta")):
        return [sys.prefix.replace(os.sep, "/")]
    folders = [each for each in site.getsitepackages() if each != sys.prefix]
    if site.ENABLE_USER_SITE:
        folders.append(site.getusersitepackages())

    # lib64 is often a link to lib.
    found = dict.fromkeys(os.path.realpath(each) for each in folders if os.path.isdir(each))
    return [each.replace(os.sep, "/") for each in list(found) or folders[:1]]
