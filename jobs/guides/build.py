"""Run the commands of the guides, and rewrite their outputs and figures. A second run resumes.

python -m jobs.guides.build [PAGE…]

A command is a line of a page that starts with "$ cvdist". Its output replaces the lines below it.
"""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [*sorted((ROOT / "docs/guides").glob("*.md")), ROOT / "README.md"]
SESSION = re.compile(r"(?<=```text\n)\$ cvdist .*?(?=```)", re.DOTALL)
SILENT = ("run", "plot")  # what these print is not worth a reader's time


def output_of(command: str, folder: Path) -> str:
    """Run one command in the folder, and return what the page should show below it."""
    arguments = shlex.split(command)[1:]
    finished = subprocess.run(
        [sys.executable, "-m", "cvdist", *arguments],
        cwd=folder,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    if arguments[0] in SILENT:
        return ""
    return finished.stdout


def rewrite(page: Path, folder: Path) -> None:
    """Bring a page's outputs up to date, and the images that its commands draw."""

    def replay(session: re.Match[str]) -> str:
        commands = re.findall(r"^\$ (.*)", session.group(), re.MULTILINE)
        return "".join(f"$ {command}\n{output_of(command, folder)}" for command in commands)

    text = SESSION.sub(replay, page.read_text("utf-8"))
    page.write_text(text, "utf-8")
    for image in re.findall(r"!\[.*\]\((.*)\)", text):
        drawn = folder / Path(image).name
        if drawn.exists():
            shutil.copy(drawn, page.parent / image)


def main(pages: list[Path]) -> None:
    folder = ROOT / "guides-output"
    shutil.copytree(ROOT / "jobs", folder / "jobs", dirs_exist_ok=True)
    shutil.copy(ROOT / "deploy/profiles/slurm.toml", folder / "cluster.toml")
    for page in pages:
        rewrite(page, folder)


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]] or PAGES)
