// Files in memory, which back whatever processes can share.
#pragma once

#include "calls.h"

struct File {
    explicit File(int opened);
    ~File();
    uint64_t identity() const;

    const int descriptor;
};

Ref<File> new_file(size_t size);
Ref<File> copy_of_descriptor(int descriptor);
int export_descriptor(const File& file);

// A ticket is a few bytes with which another process can open a file, for as long as this one keeps it open.
void write_ticket(const File& file, void* out);
bool is_own_ticket(const void* ticket);
Ref<File> open_ticket(const void* ticket);
