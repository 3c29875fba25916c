"""Made-up reports that between them hold each kind of block, to learn what a workspace refuses."""

import io
import time

from PIL import Image

from bot.model import Button, Chart, Column, File, Frame, Prose, Report, Step, StepState, Table
from bot.render.charts import image_file

NO_RUN = 0  # Run ids start at 1, so a click on a sample finds nothing.

PROSE = """\
## A sample heading

A sample of **rich text**, with [a link](https://example.com/).

7. A list that starts at seven

> A quote

```sql
SELECT 1
```

---
"""
ROWS = Table(
    (Column("sample", "STRING"), Column("figure", "DOUBLE")),
    [["first", "1200.5"], ["second", "980"]],
    title="A sample table",
)
CHART = Chart("sample", "A sample chart")
STEPS = (
    Step("1", "query", "A sample step", StepState.DONE, row_count=2),
    Step("2", "query", "The next step"),
)

TEXT_REPORT = Report((Prose(PROSE),), suggestions=("A sample question?",))
TABLE_REPORT = Report((ROWS, Table(ROWS.columns, ROWS.rows[:1])))  # One row is drawn as a plainer table.
CHART_REPORT = Report((CHART,))


def frame() -> Frame:
    return Frame(
        NO_RUN, "sample", "", time.time(), "", has_votes=True, buttons=(Button("Sources", "sources"),)
    )


def image() -> File:
    png = io.BytesIO()
    Image.linear_gradient("L").resize((240, 60)).save(png, "PNG")
    return image_file(CHART, png.getvalue())
