/*
 * Where an output's path leads. It is walked a part at a time, since in a folder such as /tmp
 * anyone could have put a link, a FIFO, a file or a folder in its way.
 */
#ifndef FORMAT_IO_DESTINATION_H
#define FORMAT_IO_DESTINATION_H

#include "format/format.h"

#include <limits.h>
#include <sys/stat.h>

struct destination {
	int folder; /* a descriptor, so that no later change to the path can redirect a write */
	struct stat folder_status;
	char name[NAME_MAX + 1];
	bool exists;
	struct stat status; /* if it exists */
	bool through_link;  /* the path's last part was a symbolic link */
	bool is_open_file;  /* NAME is a link in /proc, as behind /dev/stdout */
	bool planted;	    /* it is another user's, where any user could have put it */
};

enum destination_result {
	DESTINATION_FOUND,
	DESTINATION_FAILED, /* see errno */
	DESTINATION_PLANTED_LINK,
};

/*
 * OPTIONS may name an owner, whose own folders are trusted. With NULL that could be anyone, so
 * only what lies directly in a shared folder is distrusted. Call destination_close either way.
 */
enum destination_result destination_find(struct destination *destination, const char *path,
					 const struct cbt_render_options *options);
void destination_close(struct destination *destination);

#endif
