/* How libcbtrace reports failure. It never prints and never exits. */
#ifndef CBTRACE_ERROR_H
#define CBTRACE_ERROR_H

#ifdef __cplusplus
extern "C" {
#endif

enum cbt_status {
	CBT_OK,
	CBT_FAILED,
	CBT_BAD_USAGE, /* a malformed spec, time, rule or option */
};

/* A function that takes one returns -1 or NULL on failure and fills it in. It may be NULL. */
struct cbt_error {
	enum cbt_status status;
	char message[1024]; /* one printable line: the cause, then the remedy */
};

#ifdef __cplusplus
}
#endif
#endif
