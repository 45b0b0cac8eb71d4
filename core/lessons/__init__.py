"""Each trap, computed live. A lesson is a function, an entry in a list, and a snippet."""

from cutline.core.errors import InputError
from cutline.core.lessons import leakage, metrics, resampling, thresholds, worked_case
from cutline.core.lessons.lesson import Lesson

LESSONS: dict[str, Lesson] = {
    lesson.name: lesson
    for module in (metrics, resampling, thresholds, leakage, worked_case)
    for lesson in module.LESSONS
}


def find_lesson(name: str) -> Lesson:
    if name not in LESSONS:
        raise InputError(f"There is no lesson '{name}'. The lessons are {', '.join(LESSONS)}.")
    return LESSONS[name]
