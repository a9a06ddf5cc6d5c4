/* Preloaded into the daemon, it counts the workers' heap allocations in the file that ALLOCATION_COUNT names. */

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* memory, size_t size);

static atomic_ullong before_the_file;
static atomic_ullong* allocations = &before_the_file;

__attribute__((constructor)) static void map_the_file(void) {
    const int file = open(getenv("ALLOCATION_COUNT"), O_RDWR);
    allocations = mmap(NULL, sizeof *allocations, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
}

static void count_on_a_worker(void) {
    char thread[16] = "";
    prctl(PR_GET_NAME, thread);
    if (strstr(thread, "worker") != NULL) ++*allocations;
}

void* malloc(size_t size) {
    count_on_a_worker();
    return __libc_malloc(size);
}

void* calloc(size_t count, size_t size) {
    count_on_a_worker();
    return __libc_calloc(count, size);
}

void* realloc(void* memory, size_t size) {
    count_on_a_worker();
    return __libc_realloc(memory, size);
}
