#include "files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct Ticket {
    int process, descriptor;
    uint64_t identity;
};

File::File(int opened) : descriptor(opened) { require(opened >= 0); }

File::~File() { close(descriptor); }

uint64_t File::identity() const {
    struct stat status{};
    fstat(descriptor, &status);
    return status.st_ino;
}

Ref<File> new_file(size_t size) {
    int descriptor = memfd_create("simulated-gpu", MFD_CLOEXEC);
    require(descriptor >= 0, CUDA_ERROR_OUT_OF_MEMORY);
    auto file = std::make_shared<File>(descriptor);
    require(ftruncate(descriptor, size) == 0, CUDA_ERROR_OUT_OF_MEMORY);
    return file;
}

Ref<File> copy_of_descriptor(int descriptor) { return std::make_shared<File>(fcntl(descriptor, F_DUPFD_CLOEXEC, 0)); }

int export_descriptor(const File& file) {
    int descriptor = fcntl(file.descriptor, F_DUPFD_CLOEXEC, 0);
    require(descriptor >= 0, CUDA_ERROR_OUT_OF_MEMORY);
    return descriptor;
}

void write_ticket(const File& file, void* out) {
    Ticket ticket = {getpid(), file.descriptor, file.identity()};
    memcpy(out, &ticket, sizeof ticket);
}

static Ticket read_ticket(const void* bytes) {
    Ticket ticket;
    memcpy(&ticket, bytes, sizeof ticket);
    return ticket;
}

bool is_own_ticket(const void* ticket) { return read_ticket(ticket).process == getpid(); }

Ref<File> open_ticket(const void* bytes) {
    Ticket ticket = read_ticket(bytes);
    std::string path = "/proc/" + std::to_string(ticket.process) + "/fd/" + std::to_string(ticket.descriptor);
    // The number may name another file by now, which must not be opened.
    struct stat status{};
    require(stat(path.c_str(), &status) == 0 && status.st_ino == ticket.identity);
    return std::make_shared<File>(open(path.c_str(), O_RDWR | O_CLOEXEC));
}
