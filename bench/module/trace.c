/*-------------------------------------------------------------------------
 *
 * trace.c
 *	  Record which cache lines of the main shared segment a backend touches.
 *
 * While tracing, the segment is inaccessible to this backend.  Each access
 * faults; the handler notes the line, opens the page and sets the CPU's trap
 * flag, and the trap after that one instruction closes the page again.
 *
 * A fault gives only the first address of an access, so one that straddles
 * two lines counts for the first.  An atomic update counts as a write.  The
 * traced code must not pass shared memory to a system call, which rules out
 * contended locks.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "bench.h"

#if defined(__linux__) && defined(__x86_64__)

#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "port/pg_bitutils.h"
#include "storage/fd.h"
#include "storage/proc.h"
#include "utils/memutils.h"

#define LINE_BYTES		64
#define PAGE_BYTES		4096
#define MAX_OPEN_PAGES	4		/* two operands, each across two pages */
#define TRAP_FLAG		0x100	/* in EFLAGS */
#define FAULT_IS_WRITE	0x2		/* in a page fault's error code */

static char *segment;
static Size segment_size;

/* One bit for each line of the segment */
static char *read_map;
static char *write_map;
static int	map_size;

static char *open_pages[MAX_OPEN_PAGES];
static int	open_count;

static struct sigaction saved_segv;
static struct sigaction saved_trap;
static sigset_t saved_mask;

/* Find the mapping that holds our PGPROC. */
static void
find_segment(void)
{
	FILE	   *maps = AllocateFile("/proc/self/maps", "r");
	uintptr_t	inside = (uintptr_t) MyProc;
	char		line[MAXPGPATH * 2];

	if (maps == NULL)
		ereport(ERROR,
				(errcode_for_file_access(),
				 errmsg("could not open file \"%s\": %m", "/proc/self/maps")));
	while (fgets(line, sizeof(line), maps) != NULL)
	{
		char	   *dash;
		uintptr_t	start = strtoul(line, &dash, 16);
		uintptr_t	end = *dash == '-' ? strtoul(dash + 1, NULL, 16) : 0;

		if (start <= inside && inside < end)
		{
			segment = (char *) MyProc - (inside - start);
			segment_size = end - start;
		}
	}
	FreeFile(maps);
	if (segment == NULL)
		elog(ERROR, "could not find the main shared memory segment");
}

static void
handle_fault(int signo, siginfo_t *info, void *context)
{
	greg_t	   *registers = ((ucontext_t *) context)->uc_mcontext.gregs;
	Size		offset = (uintptr_t) info->si_addr - (uintptr_t) segment;
	Size		line = offset / LINE_BYTES;
	char	   *map;
	char	   *page;

	if (offset >= segment_size || open_count == MAX_OPEN_PAGES)
	{
		/* A real fault: let it happen again, without us. */
		sigaction(SIGSEGV, &saved_segv, NULL);
		return;
	}

	map = (registers[REG_ERR] & FAULT_IS_WRITE) ? write_map : read_map;
	((unsigned char *) map)[line / BITS_PER_BYTE] |= 1 << (line % BITS_PER_BYTE);

	page = segment + TYPEALIGN_DOWN(PAGE_BYTES, offset);
	if (mprotect(page, PAGE_BYTES, PROT_READ | PROT_WRITE) != 0)
		abort();
	open_pages[open_count++] = page;
	registers[REG_EFL] |= TRAP_FLAG;
}

static void
handle_step(int signo, siginfo_t *info, void *context)
{
	while (open_count > 0)
	{
		if (mprotect(open_pages[--open_count], PAGE_BYTES, PROT_NONE) != 0)
			abort();
	}
	((ucontext_t *) context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
}

/* Forget the lines seen so far.  Must come before the first trace_start(). */
void
trace_reset(void)
{
	if (write_map == NULL)
	{
		find_segment();
		map_size = (int) (segment_size / LINE_BYTES / BITS_PER_BYTE);
		read_map = MemoryContextAlloc(TopMemoryContext, map_size);
		write_map = MemoryContextAlloc(TopMemoryContext, map_size);
	}
	memset(read_map, 0, map_size);
	memset(write_map, 0, map_size);
}

void
trace_start(void)
{
	struct sigaction action = {.sa_flags = SA_SIGINFO};
	sigset_t	mask;

	/* Keep the server's signal handlers out of the count. */
	sigfillset(&mask);
	sigdelset(&mask, SIGSEGV);
	sigdelset(&mask, SIGTRAP);
	sigprocmask(SIG_SETMASK, &mask, &saved_mask);

	sigemptyset(&action.sa_mask);
	action.sa_sigaction = handle_fault;
	sigaction(SIGSEGV, &action, &saved_segv);
	action.sa_sigaction = handle_step;
	sigaction(SIGTRAP, &action, &saved_trap);

	if (mprotect(segment, segment_size, PROT_NONE) != 0)
		elog(PANIC, "could not protect shared memory: %m");
}

void
trace_stop(void)
{
	if (mprotect(segment, segment_size, PROT_READ | PROT_WRITE) != 0)
		elog(PANIC, "could not unprotect shared memory: %m");

	sigaction(SIGSEGV, &saved_segv, NULL);
	sigaction(SIGTRAP, &saved_trap, NULL);
	sigprocmask(SIG_SETMASK, &saved_mask, NULL);
}

LineCounts
trace_counts(void)
{
	LineCounts	counts;

	counts.read = (int) pg_popcount(read_map, map_size);
	counts.written = (int) pg_popcount(write_map, map_size);
	return counts;
}

#else							/* not Linux on x86-64 */

void
trace_reset(void)
{
	ereport(ERROR,
			(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			 errmsg("cache lines can be counted only on Linux on x86-64")));
}

void
trace_start(void)
{
	pg_unreachable();
}

void
trace_stop(void)
{
	pg_unreachable();
}

LineCounts
trace_counts(void)
{
	pg_unreachable();
}

#endif
