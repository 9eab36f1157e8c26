//! Lets the module leave Python's symbols to be found when it is loaded, which macOS has to be told.

fn main() {
    pyo3_build_config::add_extension_module_link_args();
}
