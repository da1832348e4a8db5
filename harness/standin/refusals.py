"""The ways in which the platform says no."""

_STATUSES = {
    400: "options_invalid game_not_rooms avatar_invalid proof_of_work_required code_invalid attempt_closed",
    401: "invalid_credentials",
    403: "room_locked not_host spectators_off account_required profile_required game_too_young "
    "room_account_only parent_permission not_in_account invites_closed method_disabled registration_closed "
    "password_invalid pin_required pin_invalid parent_gate_required step_up_required",
    404: "not_seated device_profile_not_found profile_not_found",
    409: "room_full hand_in_progress not_enough_players too_many_rooms too_many_profiles id_taken "
    "last_profile manage_pin_not_set",
    412: "terms_required",
    422: "name_refused",
    429: "code_cooldown too_many_codes locked_out invitee_limit invite_limit lookup_limit",
    503: "email_unavailable",
}
_STATUS_OF = {code: status for status, codes in _STATUSES.items() for code in codes.split()}


class Problem(Exception):
    """An HTTP status, and the fields that its problem document adds."""

    def __init__(self, status: int, **fields: object) -> None:
        super().__init__(status)
        self.status = status
        self.fields = fields


class Refused(Problem):
    """A refusal that carries a code."""

    def __init__(self, code: str, title: str | None = None) -> None:
        super().__init__(_STATUS_OF[code], title=title or code.replace("_", " "), code=code)
        self.code = code


class InvalidFields(Problem):
    """A 400 with `errors`; each field's text is a code or a sentence."""

    def __init__(self, texts: dict[str, str]) -> None:
        errors = {field: [text] for field, text in texts.items()}
        super().__init__(400, title="One or more validation errors occurred.", errors=errors)


class InvalidField(InvalidFields):
    def __init__(self, field: str, text: str) -> None:
        super().__init__({field: text})
