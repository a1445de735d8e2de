/*
 * Prints each callback's worst call, and what the callbacks should not have done.
 *
 *	cc worst_call.c $(pkg-config --cflags --libs cbtrace) -o worst_call
 *	./worst_call run.cbt
 *	sudo ./worst_call PROCESS CALLBACK	traces until you press Enter
 */
#include <cbtrace/cbtrace.h>
#include <inttypes.h>

static struct cbt_snapshot *record(const char *process, const char *callback,
				   struct cbt_error *error)
{
	struct cbt_options *options = cbt_options_new();
	pid_t pid = cbt_find_process(process, error);
	struct cbt_snapshot *snapshot;
	struct cbt_trace *trace = NULL;

	if (options && pid > 0 && !cbt_options_set(options, "callback", callback, error))
		trace = cbt_trace_start(options, pid, 0, error);
	cbt_options_free(options);
	if (!trace)
		return NULL;
	fputs("tracing; press Enter to stop\n", stderr);
	getchar();
	cbt_trace_stop(trace);
	snapshot = cbt_trace_snapshot(trace, error);
	cbt_trace_free(trace);
	return snapshot;
}

static void print_tree(const struct cbt_node *node, int indent)
{
	for (; node; node = cbt_node_next_sibling(node)) {
		printf("%*s%s: %" PRIu64 " calls, the worst %" PRIu64 " ns\n", indent, "",
		       cbt_node_name(node), cbt_node_figure(node, CBT_NODE_COUNT),
		       cbt_hist_max(cbt_node_hist(node, CBT_HIST_DURATION)));
		print_tree(cbt_node_first_child(node), indent + 2);
	}
}

int main(int argc, char **argv)
{
	struct cbt_error error = { CBT_FAILED, "out of memory" };
	const struct cbt_finding *finding;
	struct cbt_snapshot *snapshot;

	if (argc != 2 && argc != 3) {
		fputs("usage: worst_call CAPTURE | worst_call PROCESS CALLBACK\n", stderr);
		return 2;
	}
	snapshot = argc == 2 ? cbt_snapshot_load(argv[1], 0, &error)
			     : record(argv[1], argv[2], &error);
	if (!snapshot) {
		fprintf(stderr, "worst_call: %s\n", error.message);
		return 1;
	}
	print_tree(cbt_snapshot_first_root(snapshot), 0);
	for (size_t i = 0; (finding = cbt_snapshot_finding(snapshot, i)); i++)
		printf("%" PRIu64 " x %s in %s\n", cbt_finding_count(finding),
		       cbt_finding_name(finding),
		       cbt_node_name(cbt_finding_node(snapshot, finding)));
	cbt_snapshot_free(snapshot);
	return 0;
}
