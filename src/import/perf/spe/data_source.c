#include "import/perf/spe/data_source.h"

enum { ARM = 0x41, HISILICON = 0x48, NVIDIA = 0x4e, MICROSOFT = 0x6d, AMPERE = 0xc0 };

static const struct {
  uint8_t implementer;
  uint16_t part;
  source_encoding encoding;
} MODELS[] = {
    {ARM, 0xd0c, SOURCES_ARM},             // Neoverse N1
    {ARM, 0xd49, SOURCES_ARM},             // Neoverse N2
    {ARM, 0xd40, SOURCES_ARM},             // Neoverse V1
    {ARM, 0xd4f, SOURCES_ARM},             // Neoverse V2
    {ARM, 0xd84, SOURCES_ARM},             // Neoverse V3
    {ARM, 0xd83, SOURCES_ARM},             // Neoverse V3AE
    {ARM, 0xd41, SOURCES_ARM},             // Cortex-A78
    {ARM, 0xd42, SOURCES_ARM},             // Cortex-A78AE
    {ARM, 0xd4b, SOURCES_ARM},             // Cortex-A78C
    {ARM, 0xd4d, SOURCES_ARM},             // Cortex-A715
    {ARM, 0xd81, SOURCES_ARM},             // Cortex-A720
    {ARM, 0xd89, SOURCES_ARM},             // Cortex-A720AE
    {ARM, 0xd87, SOURCES_ARM},             // Cortex-A725
    {ARM, 0xd44, SOURCES_ARM},             // Cortex-X1
    {ARM, 0xd4c, SOURCES_ARM},             // Cortex-X1C
    {ARM, 0xd4e, SOURCES_ARM},             // Cortex-X3
    {ARM, 0xd82, SOURCES_ARM},             // Cortex-X4
    {ARM, 0xd85, SOURCES_ARM},             // Cortex-X925
    {MICROSOFT, 0xd49, SOURCES_ARM},       // Azure Cobalt 100
    {NVIDIA, 0x010, SOURCES_ARM},          // Olympus
    {AMPERE, 0xac4, SOURCES_AMPERE},       // AmpereOne
    {HISILICON, 0xd06, SOURCES_HISILICON}  // HIP12
};

enum { VALUES = 19 };

static const char *const NAMES[][VALUES] = {
    [SOURCES_ARM] = {[0] = "L1D",
                     [8] = "L2",
                     [9] = "PEER_CORE",
                     [10] = "LOCAL_CLUSTER",
                     [11] = "SYS_CACHE",
                     [12] = "PEER_CLUSTER",
                     [13] = "REMOTE",
                     [14] = "DRAM"},
    [SOURCES_AMPERE] = {[0] = "PEER_CORE",
                        [3] = "SYS_CACHE",
                        [5] = "REMOTE",
                        [7] = "DRAM",
                        [8] = "L1D",
                        [9] = "L2"},
    // Of each pair, the second is a hit on a modified line.
    [SOURCES_HISILICON] = {[0] = "PEER_CORE",
                           [1] = "PEER_CORE",
                           [2] = "LOCAL_CLUSTER",
                           [3] = "LOCAL_CLUSTER",
                           [4] = "PEER_CLUSTER",
                           [5] = "PEER_CLUSTER",
                           [6] = "REMOTE",
                           [7] = "REMOTE",
                           [8] = "DRAM",
                           [9] = "REMOTE_DRAM",
                           [13] = "DEVICE",
                           [16] = "L2",
                           [17] = "L2",
                           [18] = "L1D"},
};

source_encoding spe_source_encoding(uint64_t midr) {
  for (size_t i = 0; i < COUNT_OF(MODELS); i++) {
    if (MODELS[i].implementer == (midr >> 24 & 0xff) && MODELS[i].part == (midr >> 4 & 0xfff))
      return MODELS[i].encoding;
  }
  return SOURCES_UNKNOWN;
}

const char *spe_source_name(source_encoding encoding, uint64_t value) {
  if (encoding == SOURCES_UNKNOWN) return NULL;
  return value < VALUES && NAMES[encoding][value] ? NAMES[encoding][value] : "UNKNOWN";
}
