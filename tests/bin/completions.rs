//! `hookproof completions`

use std::process::Command;

use crate::process::{File, finish, run};

#[test]
fn each_shell_gets_a_script_with_the_commands_and_options() {
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let ran = run(&["completions", shell]);
        for word in ["inbox", "replay", "ca-file"] {
            ran.assert_says(0, word);
        }
        let script = run(&["completions", shell, "--json"]).json(0)["script"].take();
        assert!(script.as_str().unwrap().split_whitespace().eq(ran.stdout.split_whitespace()));
    }
    run(&["completions", "cmd"]).assert_error("possible values");
}

#[test]
fn bash_completes_a_command_and_a_presets_name() {
    let script = File::new(run(&["completions", "bash"]).stdout);
    for (words, expected) in [("inbox rep", "replay\n"), ("send --sender dos", "dosya\n")] {
        let complete = r#"source "$0"; COMP_WORDS=(hookproof $1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
            _hookproof hookproof "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"
            echo "${COMPREPLY[@]}""#;
        let ran = finish(Command::new("bash").args(["-c", complete, script.path(), words]));
        assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), (expected, ""));
    }
}
