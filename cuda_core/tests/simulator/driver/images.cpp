// Finds the kernels in a cubin, a fatbin or PTX.
#include <dlfcn.h>
#include <elf.h>

#include "code.h"

template <class T>
static T load(const char* bytes) {
    T value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

// A kernel's section of notes is a run of records: a format, a tag, and then a value or a length.
static std::vector<Parameter> read_parameter_notes(const char* notes, size_t size) {
    constexpr uint8_t HAS_LENGTH = 4, PARAMETER = 0x17, LARGE_PARAMETER = 0x45;
    std::vector<Parameter> parameters;
    for (const char* record = notes; record + 4 <= notes + size;) {
        uint8_t format = record[0], tag = record[1];
        if (format == HAS_LENGTH && (tag == PARAMETER || tag == LARGE_PARAMETER)) {
            size_t ordinal = load<uint16_t>(record + 8), packed = load<uint32_t>(record + 12);
            parameters.resize(std::max(parameters.size(), ordinal + 1));
            parameters[ordinal] = {load<uint16_t>(record + 10), tag == PARAMETER ? packed >> 18 : packed & 0xFFFF};
        }
        record += 4 + (format == HAS_LENGTH ? load<uint16_t>(record + 2) : 0);
    }
    return parameters;
}

static std::vector<Signature> read_cubin(const char* image) {
    constexpr int IS_ENTRY = 0x10;
    auto header = load<Elf64_Ehdr>(image);
    require(header.e_machine == EM_CUDA, CUDA_ERROR_INVALID_IMAGE);
    int architecture = (header.e_ident[EI_ABIVERSION] >= 8 ? header.e_flags >> 8 : header.e_flags) & 0xFF;
    require(architecture == ARCHITECTURE, CUDA_ERROR_NO_BINARY_FOR_GPU);
    auto section = [&](size_t index) { return load<Elf64_Shdr>(image + header.e_shoff + index * header.e_shentsize); };
    std::map<std::string, Elf64_Shdr> sections;
    for (size_t index = 0; index < header.e_shnum; index++)
        sections[image + section(header.e_shstrndx).sh_offset + section(index).sh_name] = section(index);

    std::vector<Signature> kernels;
    Elf64_Shdr symbols = sections[".symtab"];
    for (size_t offset = 0; offset < symbols.sh_size; offset += sizeof(Elf64_Sym)) {
        auto symbol = load<Elf64_Sym>(image + symbols.sh_offset + offset);
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || !(symbol.st_other & IS_ENTRY)) continue;
        std::string name = image + section(symbols.sh_link).sh_offset + symbol.st_name;
        Elf64_Shdr notes = sections[".nv.info." + name];
        int shared_bytes = sections[".nv.shared." + name].sh_size;
        kernels.push_back({name, read_parameter_notes(image + notes.sh_offset, notes.sh_size), shared_bytes});
    }
    return kernels;
}

std::map<std::string, std::string> read_variables(const char* image) {
    std::map<std::string, std::string> variables;
    if (strncmp(image, ELFMAG, SELFMAG)) return variables;
    auto header = load<Elf64_Ehdr>(image);
    auto section = [&](size_t index) { return load<Elf64_Shdr>(image + header.e_shoff + index * header.e_shentsize); };
    for (size_t index = 0; index < header.e_shnum; index++) {
        Elf64_Shdr symbols = section(index);
        for (size_t offset = 0; symbols.sh_type == SHT_SYMTAB && offset < symbols.sh_size; offset += sizeof(Elf64_Sym)) {
            auto symbol = load<Elf64_Sym>(image + symbols.sh_offset + offset);
            if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx >= header.e_shnum) continue;
            Elf64_Shdr home = section(symbol.st_shndx);
            variables[image + section(symbols.sh_link).sh_offset + symbol.st_name] =
                home.sh_type == SHT_PROGBITS ? std::string(image + home.sh_offset + symbol.st_value, symbol.st_size)
                                             : std::string(symbol.st_size, 0);
        }
    }
    return variables;
}

// Words and single marks, without comments.
static std::vector<std::string> split_ptx(const char* text) {
    auto is_in_word = [](unsigned char letter) { return isalnum(letter) || (letter && strchr("._$%", letter)); };
    std::vector<std::string> tokens;
    while (*text) {
        const char* start = text++;
        if (start[0] == '/' && start[1] == '/') {
            text += strcspn(text, "\n");
        } else if (!isspace(static_cast<unsigned char>(*start))) {
            while (is_in_word(*start) && is_in_word(*text)) text++;
            tokens.emplace_back(start, text);
        }
    }
    return tokens;
}

// Reads one such as `.param .align 8 .b8 name[24]`, and leaves `token` at the mark after it.
static Parameter read_ptx_parameter(const std::string*& token, size_t offset) {
    size_t size = 0, alignment = 0;
    bool is_pointer = false;
    for (; *token != "," && *token != ")"; token++) {
        const std::string& word = *token;
        require(!word.empty(), CUDA_ERROR_INVALID_PTX);
        is_pointer = is_pointer || word == ".ptr";
        // After `.ptr`, the alignment is that of what it points at.
        if (word == ".align" && !is_pointer) alignment = atoi(token[1].c_str());
        if (word.size() > 2 && word[0] == '.' && isdigit(word[2])) size = atoi(word.c_str() + 2) / 8;
        if (!alignment) alignment = size;
        if (word == "[") size *= atoi(token[1].c_str());
    }
    require(size && alignment, CUDA_ERROR_INVALID_PTX);
    return {round_up(offset, alignment), size};
}

static std::vector<Signature> read_ptx(const char* text) {
    std::vector<std::string> tokens = split_ptx(text);
    require(std::count(tokens.begin(), tokens.end(), ".version"), CUDA_ERROR_INVALID_IMAGE);
    tokens.resize(tokens.size() + 3);  // Empty words mark the end.
    std::vector<Signature> kernels;
    for (const std::string* token = tokens.data(); !token->empty(); token++) {
        if (*token == ".target")
            require(token[1].size() > 3 && atoi(&token[1][3]) <= ARCHITECTURE, CUDA_ERROR_INVALID_PTX);
        if (*token != ".entry") continue;
        Signature& kernel = kernels.emplace_back(Signature{token[1], {}});
        token += 2;
        for (size_t end = 0; (*token == "(" || *token == ",") && token[1] != ")";) {
            kernel.parameters.push_back(read_ptx_parameter(++token, end));
            end = kernel.parameters.back().offset + kernel.parameters.back().size;
        }
    }
    return kernels;
}

// The system's own libraries unpack what nvFatbin has compressed.
static std::vector<char> unpack_entry(const char* entry) {
    constexpr uint64_t LZ4 = 0x2000, ZSTD = 0x8000;
    const char* payload = entry + load<uint32_t>(entry + 4);
    uint64_t flags = load<uint64_t>(entry + 40);
    if (!(flags & (LZ4 | ZSTD))) return {payload, payload + load<uint64_t>(entry + 8)};
    void* library = dlopen(flags & ZSTD ? "libzstd.so.1" : "liblz4.so.1", RTLD_NOW);
    if (!library) fault(CUDA_ERROR_NOT_SUPPORTED, "the simulator needs libzstd or liblz4 for a compressed fatbin");
    std::vector<char> image(load<uint64_t>(entry + 56));
    uint32_t size = load<uint32_t>(entry + 16);
    if (flags & ZSTD) {
        auto unpack = (size_t (*)(void*, size_t, const void*, size_t))dlsym(library, "ZSTD_decompress");
        unpack(image.data(), image.size(), payload, size);
    } else {
        auto unpack = (int (*)(const char*, char*, int, int))dlsym(library, "LZ4_decompress_safe");
        unpack(payload, image.data(), size, image.size());
    }
    return image;
}

static std::vector<Signature> read_fatbin(const char* image) {
    constexpr int PTX = 1, CUBIN = 2;
    const char* entry = image + load<uint16_t>(image + 6);
    const char* end = entry + load<uint64_t>(image + 8);
    for (; entry < end; entry += load<uint32_t>(entry + 4) + load<uint64_t>(entry + 8)) {
        int kind = load<uint16_t>(entry), architecture = load<uint32_t>(entry + 28);
        if (kind == PTX ? architecture > ARCHITECTURE : kind != CUBIN || architecture != ARCHITECTURE) continue;
        std::vector<char> inner = unpack_entry(entry);
        inner.push_back(0);
        return read_image(inner.data());
    }
    throw Failure{CUDA_ERROR_NO_BINARY_FOR_GPU};
}

std::vector<Signature> read_image(const char* image) {
    require(image);
    if (!strncmp(image, ELFMAG, SELFMAG)) return read_cubin(image);
    if (!strncmp(image, "\x50\xED\x55\xBA", 4)) return read_fatbin(image);
    return read_ptx(image);
}
