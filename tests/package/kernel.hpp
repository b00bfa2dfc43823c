#pragma once

/// (1 + 2.5) × `factor`, by a kernel that is compiled anew for each factor.
extern "C" float scaled_sum(int factor);
