#include "plan/values.h"

#include "base/error.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <strings.h>

#define MAX_TIME_NS (366 * 86400e9)

bool parse_unsigned(const char *text, int base, uint64_t *value)
{
	if (!*text || text[strspn(text, base == 16 ? "0123456789abcdefABCDEF" : "0123456789")])
		return false;
	errno = 0;
	*value = strtoull(text, NULL, base);
	return errno == 0;
}

/* Not strtod, which follows the caller's locale and takes "inf", signs and hex. */
static bool read_decimal(const char **text, double *value)
{
	const char *at = *text;
	double scale = 1;
	int digits = 0;

	for (*value = 0; isdigit((unsigned char)*at); at++, digits++)
		*value = *value * 10 + (*at - '0');
	if (*at == '.')
		for (at++; isdigit((unsigned char)*at); at++, digits++) {
			*value = *value * 10 + (*at - '0');
			scale *= 10;
		}
	*value /= scale;
	*text = at + strspn(at, " ");
	return digits > 0 && digits <= 30;
}

bool parse_percentage(const char *text, double *share)
{
	if (!read_decimal(&text, share) || strcmp(text, "%") != 0)
		return false;
	*share /= 100;
	return true;
}

/* What one of the number before SUFFIX is worth, in nanoseconds; 0 if it is no unit or rate. */
static double unit_ns(const char *suffix)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = {
		{ "ns", 1 },  { "us", 1e3 }, { "\u00b5s", 1e3 }, { "\u03bcs", 1e3 }, { "ms", 1e6 },
		{ "s", 1e9 }, { "m", 60e9 }, { "min", 60e9 },	 { "h", 3600e9 },
	};
	double rate;

	if (*suffix == '/') {
		suffix += 1 + strspn(suffix + 1, " ");
		return read_decimal(&suffix, &rate) && !*suffix && rate > 0 ? 1e9 / rate : 0;
	}
	for (size_t i = 0; i < ARRAY_LENGTH(units); i++)
		if (strcasecmp(suffix, units[i].name) == 0)
			return units[i].ns;
	return 0;
}

int parse_time(const char *text, uint64_t *ns, struct cbt_error *error)
{
	const char *suffix = text;
	double value;
	bool is_number = read_decimal(&suffix, &value);

	if (is_number && !*suffix && value == 0)
		return fail_usage(error,
				  "a time cannot be 0: give one such as 10ms, or leave it out");
	if (is_number && !*suffix)
		return fail_usage(error, "the time '%s' has no unit: write %ss or %sms", text, text,
				  text);
	if (!is_number || unit_ns(suffix) == 0)
		return fail_usage(error,
				  "'%.200s' is not a time: write a number and a unit (ns, us, ms, "
				  "s, m, h) as in 1.5ms, or frames/rate as in 256/48000",
				  text);
	value = value * unit_ns(suffix) + 0.5;
	if (value < 1 || value > MAX_TIME_NS)
		return fail_usage(error, "the time '%s' is out of range: give 1ns to a year", text);
	*ns = (uint64_t)value;
	return 0;
}

int parse_period(const char *text, uint64_t *ns, struct cbt_error *error)
{
	const char *unit = text;
	double rate, divisor = 1;

	if (!read_decimal(&unit, &rate) ||
	    (*unit == '/' && (unit++, !read_decimal(&unit, &divisor))) ||
	    (strcasecmp(unit, "fps") != 0 && strcasecmp(unit, "hz") != 0))
		return parse_time(text, ns, error);
	if (rate <= 0 || divisor / rate < 1e-9 || divisor / rate * 1e9 > MAX_TIME_NS)
		return fail_usage(error, "the rate '%s' is out of range: give one such as 30fps",
				  text);
	*ns = (uint64_t)(divisor / rate * 1e9 + 0.5);
	return 0;
}

static bool parse_arg_type(const char *text, struct arg_choice *choice)
{
	int sign = tolower((unsigned char)text[0]);

	if (sign != 'i' && sign != 'u')
		return false;
	choice->is_signed = sign == 'i';
	choice->size = strcmp(text + 1, "64") == 0 ? 8 : 4;
	return choice->size == 8 || strcmp(text + 1, "32") == 0;
}

bool parse_arg_choice(const char *text, struct arg_choice *choice)
{
	size_t length = strcspn(text, ":");
	char place[8] = "";
	uint64_t index;

	if (length >= sizeof(place) || (text[length] && !parse_arg_type(text + length + 1, choice)))
		return false;
	memcpy(place, text, length);
	choice->wanted = true;
	choice->is_result = strcasecmp(place, "ret") == 0;
	if (choice->is_result)
		return true;
	if (strncasecmp(place, "arg", 3) != 0 || !parse_unsigned(place + 3, 10, &index) ||
	    index > MAX_ARGUMENT)
		return false;
	choice->index = (uint8_t)index;
	return true;
}
