/* One framework in one process, and what the framework's file can do there. */
#ifndef FRAMEWORKS_USE_H
#define FRAMEWORKS_USE_H

#include "plan/functions.h"
#include "plan/needs.h"
#include "process/process.h"

struct framework_use {
	const struct framework *framework;
	struct plan *plan;
	const struct process *process;
	bool is_preset;
	bool mapped, present; /* as a library; that, or in the executable */
	bool served;	      /* the application's callback is known */
	bool memory_read;     /* read_memory has run for a stream */
	bool has_stages;      /* functions of them are probed */
	bool runs_stages;
	bool expects_stream; /* a live one, though a slow stage may hide it for seconds */
	bool keeps_time;     /* its pipeline's rate is the measure of its process */
	void *state;	     /* zeroed at first */
};

struct stage_sighting {
	enum stage_call call;
	uint64_t instance;
	const char *name;
};

/* MODULE has the framework's public functions. It may be the executable. */
bool use_is_provided_by(const struct framework_use *use, struct module *module);

/* Times the application's FUNCTION, if it has a module. Failing is only a warning. */
void use_add_callback(struct framework_use *use, struct code_address function,
		      struct callback settings);

/* Likewise with no settings, for a function that was seen on a stack or that starts at ADDRESS. */
void use_add_caller(struct framework_use *use, struct code_address function);
void use_add_callback_at(struct framework_use *use, uint64_t address);

/* Puts NAME on the timeline for each call of the function that starts at ADDRESS in memory. */
void use_add_mark(struct framework_use *use, uint64_t address, const char *name);

/*
 * Times the stages that MODULE's FUNCTION runs, and calls them VERB and their name. The rest is as
 * for pipelines_add_function.
 */
int use_add_stages(struct framework_use *use, struct code_address function, const char *verb,
		   struct stage_setup setup, int sibling);

/* No module if MODULE has no function of this NAME. */
struct code_address use_find_function(struct framework_use *use, struct module *module,
				      const char *name);

/* 0 if it cannot be read. */
uint64_t use_read_word(const struct framework_use *use, uint64_t address);

/* What the functions above ask of the kernel. */
void use_add_needs(struct plan_needs *needs);

typedef void word_visitor(struct framework_use *use, uint64_t address, uint64_t word);

/* Visits each word but zeros of MAPPING's initialised and zeroed data. */
void use_scan_data(struct framework_use *use, const struct mapping *mapping, word_visitor *visit);

#endif
