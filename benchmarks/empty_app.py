"""The baseline: Textual with a text box and nothing else."""

from textual.app import App
from textual.widgets import TextArea


class Empty(App):
    def compose(self):
        yield TextArea()


if __name__ == "__main__":
    Empty().run()
