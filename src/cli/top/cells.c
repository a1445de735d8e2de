#include "cli/top/cells.h"

#include <string.h>

struct short_text cell_time(double ns)
{
	struct short_text cell = ns < 0 ? (struct short_text){ "-" } : text_time((uint64_t)ns);
	char *blank = strchr(cell.text, ' ');

	if (blank)
		memmove(blank, blank + 1, strlen(blank));
	return cell;
}

struct short_text cell_number(double value, bool with_tenths, const char *unit)
{
	struct short_text cell = { "-" };

	if (value >= 99999.5)
		snprintf(cell.text, sizeof(cell.text), "%.0f%s", value / (value < 1e8 ? 1e3 : 1e6),
			 value < 1e8 ? "k" : "M");
	else if (value >= 0)
		snprintf(cell.text, sizeof(cell.text), "%.*f%s", with_tenths && value < 999.95,
			 value, unit);
	return cell;
}

void cell_put(int y, int end, attr_t style, const char *text)
{
	int width = (int)strlen(text) - (strstr(text, "µ") != NULL);

	width = width < CELL_WIDTH ? width : CELL_WIDTH - 1;
	screen_put(y, end - width, width, style, text);
}

size_t first_row_to_show(size_t first, size_t selected, size_t shown, size_t count)
{
	if (first + shown > count)
		first = count - shown;
	if (selected < first)
		return selected;
	return selected >= first + shown ? selected + 1 - shown : first;
}
