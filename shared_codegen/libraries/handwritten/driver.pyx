def _set_dsts_srcs(self, dsts, srcs):
    """_set_dsts_srcs(self, dsts, srcs)
--

Set `dsts`, `srcs` and the `count` that they share."""
    checked = type(self)()
    checked.dsts, checked.srcs = dsts, srcs
    dsts, srcs = checked.dsts, checked.srcs
    if len(dsts) != len(srcs):
        raise ValueError(f"dsts has {len(dsts)} items, but srcs has {len(srcs)}")
    self.dsts, self.srcs, self.count = dsts, srcs, len(dsts)
