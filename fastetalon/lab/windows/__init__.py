"""The lab's windows, in Tkinter. They hold no state but what is selected."""
