//! The latent block model.
