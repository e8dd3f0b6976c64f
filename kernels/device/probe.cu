// Does nothing. Loading it shows whether the driver accepts this build's code.
// @samples u8
#include "device/abi.h"

extern "C" __global__ void probe(Plane) {}
