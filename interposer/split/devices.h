// Device queries that answer with the parts, whoever asks.
#pragma once

#include "interposer/split/real.h"

namespace cuvet::split {

CUresult count_parts(int* count);
CUresult name_of_part(char* name, int size, CUdevice device);
CUresult uuid_of_part(CUuuid* uuid, CUdevice device);

}  // namespace cuvet::split
