from botclients.games import load_game
from harness.outputs.story.drawing import drawing_of


def test_a_mistake_in_drawing_is_shown_in_the_pictures_place(my_game):
    name, path = my_game("def draw(self, view):\n    return view['stones']")
    assert drawing_of(load_game(name), {"first": 0}).picture.endswith(f"{path}, line 4")
