fn main() -> std::process::ExitCode {
    hermes_steward::run()
}
