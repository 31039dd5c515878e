"""The agents' own tools, by name."""

SHELL, EDIT, READ, INTERNAL, OTHER = "shell", "edit", "read", "internal", "other"

_TOOLS = {
    SHELL: """bash shell powershell pwsh monitor run_shell_command exec_command run_in_terminal
        run_terminal_cmd run_terminal_command""",
    EDIT: """write edit multiedit notebookedit apply_patch patch write_file replace create delete str_replace
        strreplace str_replace_editor notebook_edit create_file replace_string_in_file search_replace""",
    READ: """read grep glob ls list view rg lsp read_file read_many_files list_directory list_dir grep_search
        search_file_content webfetch web_fetch websearch web_search google_web_search view_image notebookread
        codesearch toolsearch tool_search bashoutput taskoutput read_bash list_bash
        read_image job_list job_output read_powershell list_powershell list_mcp_resources read_mcp_resource
        list_mcp_resource_templates listmcpresourcestool readmcpresourcetool find fetchurl readmediafile
        search_tool get_command_or_subagent_output list_background_processes read_background_output
        fetch_copilot_cli_documentation session_store_sql""",
    # These act only on the agent itself. A subagent's own calls fire their own hooks.
    INTERNAL: """agent task spawn_agent wait_agent close_agent resume_agent send_input sendmessage wait skill
        activate_skill todowrite todoread todo_write write_todos update_todo update_plan taskcreate taskupdate
        tasklist taskget taskstop killshell enterplanmode exitplanmode enter_plan_mode exit_plan_mode
        askuserquestion ask_user ask_user_question question request_user_input report_intent update_topic
        subagent subagent_fork send_message list_agents interrupt_agent create_goal get_goal update_goal
        workflow invoke_agent read_agent write_agent followup_task listagents list_agent_models cronlist
        schedulewakeup reportfindings mcptaskcheck clocksleep clockcurr_time send_message_to_user_async
        request_user_input_async stop_bash stop_powershell spawn_subagent kill_command_or_subagent
        scheduler_list send_feedback agentswarm creategoal getgoal updategoal setgoalbudget todolist waitfor
        job_kill working_directory""",
    # These may write anywhere, like every tool that is not listed. Here they only count as looked at.
    OTHER: """enterworktree exitworktree croncreate crondelete scheduler_create scheduler_delete write_stdin
        exec execute use_tool tool_call sql image_gen image_edit image_to_video reference_to_video""",
}
_KINDS = {name: kind for kind, names in _TOOLS.items() for name in names.split()}
# Codex puts these in front of a tool's name, with nothing between.
_NAMESPACES = ("collaboration", "multi_agent_v1", "goals", "message_user")


def _listed_as(tool: str) -> str:
    namespace = next(filter(tool.startswith, _NAMESPACES), "")
    return tool.removeprefix(namespace).lower()


def is_listed(tool: str) -> bool:
    return _listed_as(tool) in _KINDS


def kind_of(tool: str) -> str:
    return _KINDS.get(_listed_as(tool), OTHER)


def can_write(tool: str) -> bool:
    return kind_of(tool) not in (READ, INTERNAL)
