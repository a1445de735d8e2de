/* Prints its port. It then works on each packet for as many milliseconds as its first byte says. */
#include "harness.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

int main(void)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct pollfd server = { socket(AF_INET, SOCK_DGRAM, 0), .events = POLLIN };
	socklen_t size = sizeof(address);
	unsigned char milliseconds;

	CHECK(bind(server.fd, (struct sockaddr *)&address, size) == 0);
	CHECK(getsockname(server.fd, (struct sockaddr *)&address, &size) == 0);
	printf("%d\n", ntohs(address.sin_port));
	fflush(stdout);
	while (poll(&server, 1, -1) == 1 && recv(server.fd, &milliseconds, 1, 0) == 1)
		spin(milliseconds * MS);
	return 1;
}
