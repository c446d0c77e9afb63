/*-------------------------------------------------------------------------
 *
 * fixed_clock.c
 *	  An LD_PRELOAD library that lets a test set a server's time of day.
 *
 * FIXED_CLOCK names a symbolic link whose target is the time, in microseconds
 * since 1970.  A link can be replaced and read atomically, and readlink() is
 * safe in a signal handler.  The clock stands still between changes, so no
 * test depends on how fast it runs.
 *
 * A process that sets FIXED_CLOCK_GATE to the name of a FIFO stalls in its
 * next call, until the test has opened the FIFO and closed it again.
 *
 *-------------------------------------------------------------------------
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

static void
wait_at_gate(void)
{
	const char *gate = getenv("FIXED_CLOCK_GATE");
	char		byte;
	int			fd;

	if (gate == NULL)
		return;

	fd = open(gate, O_RDONLY);
	if (fd < 0 || read(fd, &byte, 1) != 0)
		abort();
	close(fd);
	unsetenv("FIXED_CLOCK_GATE");
}

int
gettimeofday(struct timeval *tv, void *tz)
{
	const char *path = getenv("FIXED_CLOCK");
	char		digits[32];
	ssize_t		length;
	long long	usecs = 0;

	wait_at_gate();

	length = path ? readlink(path, digits, sizeof(digits)) : -1;
	if (length <= 0)
		abort();

	for (ssize_t i = 0; i < length; i++)
		usecs = usecs * 10 + (digits[i] - '0');

	tv->tv_sec = usecs / 1000000;
	tv->tv_usec = usecs % 1000000;
	return 0;
}
