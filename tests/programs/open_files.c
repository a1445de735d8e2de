/* Prints what the kernel says of each file that process 1 has open. */
#include <glob.h>
#include <stdio.h>

int main(void)
{
	char line[256];
	glob_t paths;

	if (glob("/proc/1/fdinfo/*", 0, NULL, &paths))
		return 1;
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		FILE *file = fopen(paths.gl_pathv[i], "r");

		if (!file)
			continue;
		while (fgets(line, sizeof(line), file))
			fputs(line, stdout);
		fclose(file);
	}
	globfree(&paths);
	return 0;
}
