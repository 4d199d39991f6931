//! Overlapping biclusters: FLOC and Cheng-Church.
